// The table of options, and its parser. This is getopt and not llvm::cl, whose
// one global table holds hundreds of LLVM's own options.

#include "Options.h"

#include "Console.h"

#include "phasec/Runtime/Instance.h"
#include "phasec/Scene/Image.h"
#include "phasec/Syntax/Hints.h"
#include "phasec/Target/Platform.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <algorithm>
#include <iomanip>

#include <getopt.h>

using llvm::StringRef;

namespace phasec::tool {
namespace {

/// A failure says what the value should have been.
using Parser = Status (*)(StringRef, Options &);

struct Option {
  const char *name;
  /// What help calls the value; null for a flag.
  const char *value;
  const char *help;
  Parser parse;
  char letter = 0;
};

template <bool Options::*Member>
Status flag(StringRef, Options &options) {
  options.*Member = true;
  return {};
}

template <std::string Options::*Member>
Status text(StringRef value, Options &options) {
  options.*Member = value;
  return value.empty() ? error("a name") : Status();
}

template <auto Member, int64_t Least, int64_t Most>
Status integer(StringRef value, Options &options) {
  int64_t number;
  if (value.getAsInteger(10, number) || number < Least || number > Most)
    return error("a whole number from ", Least, " to ", Most);
  options.*Member = number;
  return {};
}

Status parseConstant(StringRef value, Options &options) {
  auto [name, replacement] = value.split('=');
  if (name.empty() || replacement.empty())
    return error("NAME=VALUE");
  options.constants[name.str()] = replacement;
  return {};
}

Status parseExtern(StringRef value, Options &options) {
  auto [name, path] = value.split('=');
  if (name.empty() || path.empty())
    return error("NAME=FILE.npy");
  options.externs[name.str()] = path;
  return {};
}

Status parseSeed(StringRef value, Options &options) {
  options.hasSeed = true;
  return integer<&Options::seed, 0, UINT32_MAX>(value, options);
}

Status parseStage(StringRef value, Options &options) {
  options.object = value == "object";
  options.language = llvm::StringSwitch<std::optional<shaders::Language>>(value)
                         .Case("glsl", shaders::Language::Glsl)
                         .Case("hlsl", shaders::Language::Hlsl)
                         .Case("wgsl", shaders::Language::Wgsl)
                         .Default(std::nullopt);
  if (options.object || options.language)
    return {};
  using enum pipeline::Stage;
  for (auto [name, stage] : {std::pair("phase", Phase),
                             {"tile", Tile},
                             {"simt", Simt},
                             {"llvm", Llvm},
                             {"ptx", Ptx},
                             {"spirv", Spirv}}) {
    if (value == name) {
      options.stage = stage;
      return {};
    }
  }
  return error(
      "phase, tile, simt, llvm, ptx, spirv, object, glsl, hlsl or wgsl");
}

Status parseBinding(StringRef value, Options &options) {
  auto [first, second] = value.split(',');
  uint16_t group, number;
  if (first.getAsInteger(10, group) || second.getAsInteger(10, number))
    return error("a group and a binding, such as 0,2");
  options.binding = {group, number};
  return {};
}

Status parseTarget(StringRef value, Options &options) {
  options.targets.clear();
  for (StringRef name : llvm::split(value, ',')) {
    std::optional<TargetInfo> machine = TargetInfo::find(name);
    if (!machine)
      return error(
          "cpu, vulkan, or sm_75 or later, or a level such as x86-64-v3 (for "
          "ARM or Windows, give --platform)");
    options.targets.push_back(*machine);
  }
  if (options.targets.empty())
    return error("a target");
  options.target = options.targets.front();
  return {};
}

Status parsePlatform(StringRef value, Options &options) {
  options.platform = value;
  if (target::Platform::find(value))
    return {};
  std::vector<std::string> names;
  for (const target::Platform &platform : target::Platform::all())
    names.push_back(platform.name.str());
  return error("one of ", listed(names));
}

Status parseDevice(StringRef value, Options &options) {
  auto [name, row] = value.split(':');
  if (value != "cpu" && value != "vulkan" && name != "cuda" &&
      name != "cuda-sim")
    return error("cuda, vulkan, cpu or cuda-sim");
  if (name != value && !TargetInfo::find(row).value_or(TargetInfo()).isGpu())
    return error(name.str(), ", or that with a GPU, as in ", name.str(),
                 ":sm_75");
  options.device = value;
  return {};
}

Status parseFormat(StringRef value, Options &options) {
  std::vector<std::string> names = scene::formatNames();
  options.capture.format = value;
  if (!std::ranges::count(names, options.capture.format))
    return error("one of ", listed(names));
  return {};
}

template <std::string scene::CaptureOptions::*Member>
Status captureText(StringRef value, Options &options) {
  options.capture.*Member = value;
  return value.empty() ? error("a name") : Status();
}

Status parseHoldOut(StringRef value, Options &options) {
  int &every = options.capture.holdOut.emplace();
  if (value != "none" && (value.getAsInteger(10, every) || every < 2))
    return error("none, or a whole number from 2 on");
  return {};
}

Status parseNonFinite(StringRef value, Options &options) {
  options.nonFinite = value == "drop" ? NonFinite::Drop : NonFinite::Keep;
  return value == "drop" || value == "keep" ? Status() : error("drop or keep");
}

Status parseCrop(StringRef value, Options &options) {
  llvm::SmallVector<StringRef> words;
  value.split(words, ',');
  scene::Box &box = options.crop.emplace();
  bool isBox = words.size() == 6;
  for (int axis = 0; axis < 3 && isBox; ++axis)
    isBox = !words[axis].trim().getAsDouble(box.low[axis]) &&
            !words[3 + axis].trim().getAsDouble(box.high[axis]) &&
            box.low[axis] < box.high[axis] &&
            box.high[axis] - box.low[axis] < 1e30;
  return isBox ? Status()
               : error("a low and a high corner, such as -1,-1,0,1,1,2");
}

Status parsePrecision(StringRef value, Options &options) {
  using enum frontend::Precision;
  if (value != "f16" && value != "bf16" && value != "f32")
    return error("f16, bf16 or f32");
  options.precision = value == "f16" ? F16 : value == "bf16" ? Bf16 : F32;
  return {};
}

Status parseBackground(StringRef value, Options &options) {
  if (value != "black" && value != "white")
    return error("black or white");
  options.background = value == "white" ? Background::White : Background::Black;
  return {};
}

template <std::optional<double> Options::*Member>
Status parseSeconds(StringRef value, Options &options) {
  double seconds;
  if (value.getAsDouble(seconds) || !(seconds > 0 && seconds < 1e9))
    return error("a positive number");
  options.*Member = seconds;
  return {};
}

Status parseSize(StringRef value, Options &options) {
  auto [width, height] = value.split('x');
  auto &size = options.size.emplace();
  if (width.getAsInteger(10, size[0]) || height.getAsInteger(10, size[1]) ||
      !scene::checkSize(size[0], size[1]).ok())
    return error("an image's size, such as 800x600");
  return {};
}

constexpr auto table = std::to_array<Option>({
    {"all", nullptr, "List every candidate", flag<&Options::all>},
    {"background", "black|white",
     "What is behind the scene (white, or the model's own)", parseBackground},
    {"batch", "N", "The items of each run that is timed",
     integer<&Options::batch, 1, runtime::maxCallItems>},
    {"binding", "GROUP,N", "Where a shader's weights are bound (0,0)",
     parseBinding},
    {"candidates", "N", "The most to time for each choice (8)",
     integer<&Options::candidates, 2, 100'000>},
    {"check", nullptr, "Change nothing, and fail if a file is not formatted",
     flag<&Options::check>},
    {"check-numerics", nullptr, "Name the line of the first NaN or infinity",
     flag<&Options::checkNumerics>},
    {"checkpoint", "S", "Save every S seconds, with a preview and a log (30)",
     parseSeconds<&Options::checkpoint>},
    {"crop", "X,Y,Z,X,Y,Z", "Keep only this box, in the data's coordinates",
     parseCrop},
    {"data", "PATH", "A folder of posed images, or one image",
     text<&Options::data>},
    {"data-memory", "MIB", "The most device memory for data (half of it)",
     integer<&Options::dataMemory, 1, 1 << 30>},
    {"dataset", nullptr, "Write the orbit as a Blender-format data set",
     flag<&Options::dataset>},
    {"define", "NAME=VALUE", "Replace a const; MODULE.NAME for a module's",
     parseConstant, 'D'},
    {"depfile", "PATH", "List the object's inputs there, for make",
     text<&Options::depfile>},
    {"depth", nullptr, "Also write each frame's depth", flag<&Options::depth>},
    {"deterministic", nullptr, "Give the same bits on every run",
     flag<&Options::deterministic>},
    {"device", "DEVICE",
     "cuda, vulkan, cpu or cuda-sim, also as in cuda:sm_75 (a GPU if any)",
     parseDevice},
    {"downscale", "K", "Divide the images' width and height by K",
     integer<&Options::downscale, 1, 65536>},
    {"emit", "STAGE",
     "phase, tile, simt, llvm, ptx, spirv, object, glsl, hlsl or wgsl",
     parseStage},
    {"eval-every", "S", "Score a few held-out views every S seconds (30)",
     parseSeconds<&Options::evalEvery>},
    {"explore", nullptr, "Time random candidates, and not the model's best",
     flag<&Options::explore>},
    {"exr", nullptr, "Write linear floats, and not 8-bit PNGs",
     flag<&Options::exr>},
    {"extern", "NAME=FILE.npy", "Give an extern its values", parseExtern},
    {"format", "FORMAT", "transforms, colmap, colmap-text, llff or nsvf",
     parseFormat},
    {"gradients", nullptr, "Compare derivatives with finite differences",
     flag<&Options::gradients>},
    {"help", nullptr, "Show this help", flag<&Options::help>, 'h'},
    {"holdout", "N|none", "Hold out every Nth frame (the files' split, or 8)",
     parseHoldOut},
    {"host", "ADDRESS", "Where the viewer listens (127.0.0.1)",
     text<&Options::host>},
    {"images", "DIR", "The folder of the data's images",
     captureText<&scene::CaptureOptions::images>},
    {"islands", "PERCENT",
     "Drop pieces under this part of the largest (1 or 0)",
     integer<&Options::islands, 0, 100>},
    {"items", "N", "How many items to run, where no array says",
     integer<&Options::items, 0, runtime::maxCallItems>},
    {"json", nullptr, "Print the results as one JSON object",
     flag<&Options::json>},
    {"kernel", "NAME", "The train block or kernel to use",
     text<&Options::kernel>},
    {"masks", "DIR|none|alpha", "Where the images' masks are",
     captureText<&scene::CaptureOptions::masks>},
    {"name", "NAME",
     "What an object's or a shader's names begin with (its file's)",
     text<&Options::name>},
    {"no-deterministic", nullptr, "Resume a deterministic run at full speed",
     flag<&Options::racy>},
    {"no-weights", nullptr, "Leave a model's weights out of the object",
     flag<&Options::noWeights>},
    {"non-finite", "drop|keep", "For items whose arrays hold NaN or infinity",
     parseNonFinite},
    {"orbit", "N", "Draw N views around the scene",
     integer<&Options::orbit, 1, 1'000'000>},
    {"output", "PATH", "Where to write", text<&Options::output>, 'o'},
    {"overwrite", nullptr,
     "Replace a model, or a file that phasec did not write",
     flag<&Options::overwrite>},
    {"own-batches", nullptr, "Under torchrun, give each rank a whole batch",
     flag<&Options::ownBatches>},
    {"path", "FILE",
     "Cameras to draw (JSON or a capture), or the viewer's path",
     text<&Options::path>},
    {"platform", "PLATFORM",
     "Of an object: linux-x86-64, linux-aarch64 or windows-x86-64 (this one)",
     parsePlatform},
    {"port", "N", "The viewer's port (7077, or any that is free)",
     integer<&Options::port, 0, 65535>},
    {"precision", "f16|bf16|f32",
     "Of a GPU's products and tables (f16, or the model's own)",
     parsePrecision},
    {"print-ir-after", "PASS", "Print the IR after that pass, or after all",
     text<&Options::printAfter>},
    {"profile", nullptr, "Print the time that each launch takes",
     flag<&Options::profile>},
    {"record", "FILE", "Add the timings to this file", text<&Options::record>},
    {"remarks", nullptr,
     "Say where the program will be slow, and what to do instead",
     flag<&Options::remarks>},
    {"resolution", "N", "The cells along each side of the grid (256)",
     integer<&Options::resolution, 2, 2048>},
    {"resume", nullptr, "Continue from the model in the output file",
     flag<&Options::resume>},
    {"schedule", "FILE", "A file to replay; or model, heuristic or random:SEED",
     text<&Options::schedule>},
    {"seconds", "S", "Run for S seconds, not counting set-up",
     parseSeconds<&Options::seconds>},
    {"seed", "N", "The seed of all random numbers (0)", parseSeed},
    {"size", "WxH", "The size of a frame (that of the training data)",
     parseSize},
    {"steps", "N", "Train for N steps",
     integer<&Options::steps, 0, 1'000'000'000>},
    {"target", "TARGET",
     "cpu, vulkan, or a GPU such as sm_90 (sm_80); a list for an object",
     parseTarget},
    {"updates", nullptr, "Verify the optimisers and update blocks instead",
     flag<&Options::updates>},
    {"upright", nullptr, "Centre the scene, and stand it up for viewers",
     flag<&Options::upright>},
    {"video", "FILE", "Also encode the frames as a video, with ffmpeg",
     text<&Options::video>},
    {"view", nullptr, "Watch it learn, in a browser", flag<&Options::view>},
    {"web", nullptr, "Write a static page that draws the model with WebGPU",
     flag<&Options::web>},
    {"with-source", nullptr, "Keep the program's source in the object",
     flag<&Options::withSource>},
});

const Option &lookUp(std::string_view name) {
  const auto *found = std::ranges::find(table, name, &Option::name);
  assert(found != table.end());
  return *found;
}

/// What getopt returns for it.
int codeOf(const Option &option) {
  return option.letter ? option.letter : 256 + (&option - table.data());
}

std::string spell(const Option &option) {
  return option.letter ? std::string{'-', option.letter}
                       : std::string("--") + option.name;
}

std::string hintForOption(StringRef word,
                          std::span<const std::string_view> accepted) {
  std::vector<StringRef> names(accepted.begin(), accepted.end());
  std::string hint = syntax::suggest(word.ltrim('-').split('=').first, names);
  return hint.empty() ? "; --help lists the options"
                      : hint.insert(hint.find('\'') + 1, "--");
}

} // namespace

Result<Options> parseOptions(std::span<char *> words,
                             std::span<const std::string_view> accepted) {
  // "-" returns operands in their place, and ":" tells of a missing value.
  std::string letters = "-:";
  std::vector<option> names;
  for (const Option &known : table) {
    names.push_back({known.name, known.value ? required_argument : no_argument,
                     nullptr, codeOf(known)});
    if (known.letter)
      letters += known.letter + std::string(known.value ? ":" : "");
  }
  names.emplace_back();

  Options options;
  while (true) {
    int start = optind;
    int code = getopt_long(words.size(), words.data(), letters.c_str(),
                           names.data(), nullptr);
    if (code == -1)
      break;
    if (code == 1) {
      options.operands.emplace_back(optarg);
      continue;
    }
    if (code == '?')
      return error("unknown option '", words[start], "'",
                   hintForOption(words[start], accepted));
    if (code == ':')
      return error(words[start], " needs a value");
    const Option &given = *std::ranges::find(table, code, codeOf);
    if (!std::ranges::count(accepted, given.name))
      return error("this command has no option ", spell(given));
    if (Status status = given.parse(optarg, options); !status.ok())
      return error(spell(given), " is '", optarg, "', but must be ",
                   status.message());
  }
  options.operands.insert(options.operands.end(), words.begin() + optind,
                          words.end());
  return options;
}

std::string describeOptions(std::span<const std::string_view> names) {
  std::ostringstream lines;
  for (std::string_view name : names) {
    const Option &option = lookUp(name);
    lines << "  " << std::left << std::setw(26)
          << spell(option) + " " + (option.value ? option.value : "")
          << option.help << "\n";
  }
  return lines.str();
}

} // namespace phasec::tool
