// The server, on Boost.Beast. That is all headers, so phasec stays one file.

#include "Server.h"

#include "Access.h"
#include "Page.h"

#define BOOST_ASIO_DISABLE_BOOST_DATE_TIME
#define BOOST_ASIO_DISABLE_CO_AWAIT
#define BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT
#define BOOST_BEAST_USE_STD_STRING_VIEW

#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include <deque>
#include <map>
#include <thread>

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;

using asio::ip::tcp;
using boost::system::error_code;
using phasec::runtime::error;
using phasec::runtime::Result;
using phasec::runtime::Status;

namespace phasec::viewer {
namespace {

constexpr int usualPort = 7077;
constexpr long maxConnections = 64;
constexpr size_t maxPages = 8;
/// The longest camera path fits.
constexpr size_t maxMessageBytes = 4 << 20;
constexpr size_t maxQueuedMessages = 512, maxQueuedBytes = 128 << 20;
constexpr std::chrono::seconds requestTime(10), silenceTime(20);

/// The page may load only its own files, and reach only its own server.
constexpr const char *contentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'";

class Channel;
using Request = http::request<http::empty_body>;

/// What the connections share. Only the server's thread touches it.
struct Site {
  Access access;
  Listener *listener = nullptr;
  std::map<ClientId, std::shared_ptr<Channel>> channels;
  ClientId lastClient = 0;
};

/// A page's WebSocket.
class Channel : public std::enable_shared_from_this<Channel> {
public:
  Channel(Site &site, tcp::socket socket)
      : site(site), id(++site.lastClient), stream(std::move(socket)) {}

  void accept(const Request &request) {
    site.channels[id] = shared_from_this();
    stream.set_option(websocket::stream_base::timeout{
        requestTime, silenceTime, /*keep_alive_pings=*/true});
    stream.read_message_max(maxMessageBytes);
    stream.auto_fragment(false);
    stream.async_accept(request, [self = shared_from_this()](error_code fault) {
      if (fault)
        return self->drop();
      self->site.listener->opened(self->id);
      self->read();
    });
  }

  void send(std::string bytes, bool isBinary) {
    queuedBytes += bytes.size();
    queue.emplace_back(std::move(bytes), isBinary);
    if (queue.size() > maxQueuedMessages || queuedBytes > maxQueuedBytes)
      drop();
    else if (queue.size() == 1)
      write();
  }

  bool isIdle() const { return queue.empty(); }

private:
  void read() {
    stream.async_read(
        incoming, [self = shared_from_this()](error_code fault, size_t size) {
          if (fault || !self->site.channels.contains(self->id))
            return self->drop();
          Status status = self->site.listener->received(
              self->id,
              {static_cast<const char *>(self->incoming.data().data()), size});
          self->incoming.consume(size);
          status.ok() ? self->read() : self->refuse(status.message());
        });
  }

  void write() {
    stream.binary(queue.front().second);
    stream.async_write(
        asio::buffer(queue.front().first),
        [self = shared_from_this()](error_code fault, size_t size) {
          if (fault)
            return self->drop();
          self->queuedBytes -= size;
          self->queue.pop_front();
          if (!self->queue.empty())
            self->write();
        });
  }

  /// A closing frame has room for 123 bytes of text.
  void refuse(std::string reason) {
    std::erase_if(reason, [](char c) { return c < ' ' || c > '~'; });
    stream.async_close(
        {websocket::close_code::policy_error, reason.substr(0, 120)},
        [self = shared_from_this()](error_code) { self->drop(); });
  }

  void drop() {
    error_code ignored;
    std::ignore = stream.next_layer().close(ignored);
    if (site.channels.erase(id))
      site.listener->closed(id);
  }

  Site &site;
  ClientId id;
  websocket::stream<tcp::socket, /*deflateSupported=*/false> stream;
  boost::beast::flat_buffer incoming;
  /// Each with whether it is binary. The first is being written.
  std::deque<std::pair<std::string, bool>> queue;
  size_t queuedBytes = 0;
};

/// One request and its answer.
class Exchange : public std::enable_shared_from_this<Exchange> {
public:
  Exchange(Site &site, tcp::socket accepted, std::shared_ptr<void> ticket)
      : site(site), socket(std::move(accepted)),
        deadline(socket.get_executor(), requestTime),
        ticket(std::move(ticket)) {}

  void start() {
    deadline.async_wait([weak = weak_from_this()](error_code) {
      error_code ignored;
      if (auto self = weak.lock())
        std::ignore = self->socket.close(ignored);
    });
    // The parser refuses a header of more than 8 KiB, and any body.
    http::async_read(socket, incoming, request,
                     [self = shared_from_this()](error_code fault, size_t) {
                       if (fault)
                         self->answer(http::status::bad_request,
                                      "The request is malformed or too large.");
                       else
                         self->route();
                     });
  }

private:
  void route() {
    Result<std::string_view> path =
        site.access.admit(request.target(), request[http::field::host],
                          request[http::field::origin]);
    if (!path.ok())
      return answer(http::status::forbidden, path.message());
    if (request.method() != http::verb::get)
      return answer(http::status::method_not_allowed, "Only GET is served.");
    if (path->empty()) {
      response.set(http::field::location, site.access.token() + "/");
      return answer(http::status::found, "");
    }
    if (*path == "/socket" && websocket::is_upgrade(request)) {
      if (site.channels.size() == maxPages)
        return answer(http::status::service_unavailable,
                      "Too many pages are open.");
      return std::make_shared<Channel>(site, std::move(socket))
          ->accept(request);
    }
    if (std::optional<PageFile> file = findPageFile(path->substr(1)))
      return answer(http::status::ok, file->text, file->type);
    answer(http::status::not_found, "The viewer has no such file.");
  }

  void answer(http::status status, std::string_view body,
              std::string_view type = "text/plain") {
    response.result(status);
    response.keep_alive(false);
    response.set(http::field::content_type,
                 std::string(type) + "; charset=utf-8");
    response.set(http::field::cache_control, "no-store");
    response.set("Content-Security-Policy", contentPolicy);
    response.set("Referrer-Policy", "no-referrer");
    response.set("X-Content-Type-Options", "nosniff");
    response.body() = body;
    response.prepare_payload();
    http::async_write(socket, response,
                      [self = shared_from_this()](error_code, size_t) {});
  }

  Site &site;
  tcp::socket socket;
  asio::steady_timer deadline;
  /// Its owners are the open connections.
  std::shared_ptr<void> ticket;
  boost::beast::flat_buffer incoming;
  Request request;
  http::response<http::string_body> response;
};

class BeastServer final : public Server {
public:
  ~BeastServer() override {
    if (!thread.joinable())
      return;
    asio::post(context, [this] { stopWhenIdle(/*tries=*/20); });
    thread.join();
  }

  Status open(const std::string &host, std::optional<int> port) {
    error_code fault;
    auto found = tcp::resolver(context).resolve(host, "0", fault);
    if (fault || found.empty())
      return error("the viewer cannot listen on '", host,
                   "': ", fault.message());
    asio::ip::address address = found.begin()->endpoint().address();
    fault = listen({address, uint16_t(port.value_or(usualPort))});
    if (fault && !port)
      fault = listen({address, 0});
    if (fault)
      return error("the viewer cannot listen on '", host, "'",
                   port ? ", port " + std::to_string(*port) : "", ": ",
                   fault.message());

    std::vector<std::string> names = {host};
    if (!address.is_loopback())
      names.push_back(asio::ip::host_name(fault));
    name = address.is_unspecified()      ? names.back()
           : host.find(':') == host.npos ? host
                                         : "[" + host + "]";
    number = acceptor.local_endpoint(fault).port();
    Result<Access> access = Access::create(std::move(names));
    if (access.ok())
      site.access = std::move(*access);
    return access.status();
  }

  std::string url() const override {
    return "http://" + name + ":" + std::to_string(number) + "/" +
           site.access.token() + "/";
  }

  void start(Listener &listener) override {
    site.listener = &listener;
    accept();
    thread = std::thread([this] {
      // A connection that throws, as for want of memory, harms only itself.
      while (!context.stopped()) {
        try {
          context.run();
        } catch (const std::exception &) { // NOLINT(bugprone-empty-catch)
        }
      }
    });
  }

  void sendText(ClientId client, std::string text) override {
    send(client, std::move(text), false);
  }
  void sendBinary(ClientId client, std::string bytes) override {
    send(client, std::move(bytes), true);
  }

private:
  error_code listen(const tcp::endpoint &endpoint) {
    error_code fault;
    acceptor = tcp::acceptor(context);
    if (!acceptor.open(endpoint.protocol(), fault) &&
        !acceptor.set_option(tcp::acceptor::reuse_address(true), fault) &&
        !acceptor.bind(endpoint, fault))
      return acceptor.listen(maxConnections, fault);
    return fault;
  }

  void accept() {
    acceptor.async_accept([this](error_code fault, tcp::socket socket) {
      // Trying again at once would spin while the process has no descriptors.
      if (fault)
        return after(std::chrono::milliseconds(100), [this] { accept(); });
      accept();
      if (ticket.use_count() > maxConnections)
        return;
      std::ignore = socket.set_option(tcp::no_delay(true), fault);
      std::make_shared<Exchange>(site, std::move(socket), ticket)->start();
    });
  }

  void after(std::chrono::milliseconds delay, std::function<void()> action) {
    auto timer = std::make_shared<asio::steady_timer>(context, delay);
    timer->async_wait(
        [timer, action = std::move(action)](error_code) { action(); });
  }

  /// Gives the last messages a moment to leave.
  void stopWhenIdle(int tries) {
    if (tries == 0 || std::ranges::all_of(site.channels, [](auto &entry) {
          return entry.second->isIdle();
        }))
      return context.stop();
    after(std::chrono::milliseconds(10),
          [=, this] { stopWhenIdle(tries - 1); });
  }

  void send(ClientId client, std::string bytes, bool isBinary) {
    asio::post(context, [=, this, bytes = std::move(bytes)]() mutable {
      if (auto found = site.channels.find(client); found != site.channels.end())
        std::shared_ptr(found->second)->send(std::move(bytes), isBinary);
    });
  }

  asio::io_context context;
  tcp::acceptor acceptor{context};
  Site site;
  std::shared_ptr<void> ticket = std::make_shared<char>();
  /// The host and the port, as the URL has them.
  std::string name;
  int number = 0;
  std::thread thread;
};

} // namespace

Result<std::unique_ptr<Server>> Server::bind(const std::string &host,
                                             std::optional<int> port) {
  auto server = std::make_unique<BeastServer>();
  PHASEC_TRY(server->open(host, port));
  return std::unique_ptr<Server>(std::move(server));
}

} // namespace phasec::viewer
