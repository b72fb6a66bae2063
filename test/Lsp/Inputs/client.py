"""Speaks to `phasec lsp` as an editor does."""

import json
import subprocess
from pathlib import Path


class Refused(Exception):
    pass


def position(text, offset):
    """Of a character of the text, with columns in UTF-16 units."""
    lines = text[:offset].replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2}


def offset(text, place):
    return next(i for i in range(len(text) + 1) if position(text, i) == place)


def excerpt(text, span):
    return text[offset(text, span["start"]) : offset(text, span["end"])]


def edited(text, edits):
    spans = [(offset(text, e["range"]["start"]), offset(text, e["range"]["end"]), e) for e in edits]
    for start, end, edit in sorted(spans, key=lambda span: -span[0]):
        text = text[:start] + edit["newText"] + text[end:]
    return text


class Client:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.server = subprocess.Popen(
            ["phasec", "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.texts, self.versions, self.published, self.requests = {}, {}, {}, 0
        self.request("initialize", {"capabilities": {}})
        self.notify("initialized", {})

    def uri(self, name):
        return (self.folder / name).as_uri()

    def notify(self, method, params, **rest):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **rest}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self):
        header = self.server.stdout.readline()
        assert header.startswith(b"Content-Length: "), f"the server has ended: {header}"
        self.server.stdout.readline()
        message = json.loads(self.server.stdout.read(int(header.split()[1])).decode())
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]
        return message

    def request(self, method, params):
        self.requests += 1
        self.notify(method, params, id=self.requests)
        while (message := self.receive()).get("id") != self.requests:
            pass
        if "error" in message:
            raise Refused(message["error"]["message"])
        return message["result"]

    def write(self, name, text):
        self.versions[name] = self.versions.get(name, 0) + 1
        document = {"uri": self.uri(name), "version": self.versions[name]}
        if name in self.texts:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.notify("textDocument/didChange", change)
        else:
            document |= {"languageId": "phase", "text": text}
            self.notify("textDocument/didOpen", {"textDocument": document})
        self.texts[name] = text

    def replace(self, name, start, end, new):
        text = self.texts[name]
        self.versions[name] += 1
        span = {"start": position(text, start), "end": position(text, end)}
        self.notify(
            "textDocument/didChange",
            {
                "textDocument": {"uri": self.uri(name), "version": self.versions[name]},
                "contentChanges": [{"range": span, "text": new}],
            },
        )
        self.texts[name] = text[:start] + new + text[end:]

    def ask(self, method, name, where=None, **params):
        """`where` is an offset, or a part of the text with a `$` at the cursor."""
        if isinstance(where, str):
            where = self.texts[name].index(where.replace("$", "")) + where.index("$")
        if where is not None:
            params["position"] = position(self.texts[name], where)
        params["textDocument"] = {"uri": self.uri(name)}
        return self.request("textDocument/" + method, params)

    def diagnostics(self, name):
        """A request's answer comes after the front end's diagnostics."""
        self.ask("documentSymbol", name)
        published = self.published[self.uri(name)]
        assert published["version"] == self.versions[name]
        return published["diagnostics"]

    def close(self):
        self.request("shutdown", None)
        self.notify("exit", None)
        assert self.server.wait() == 0
