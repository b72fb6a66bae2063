// Spaces, indents and aligns the lines of a file.

#include "phasec/Syntax/Format.h"

#include "Lines.h"
#include "phasec/Syntax/Parse.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Unicode.h"

using namespace phasec;
using namespace phasec::syntax;

static constexpr size_t indentWidth = 4;
/// Between code and the comment that follows it.
static constexpr size_t commentGap = 3;
/// Alignment that needs more spaces than this makes a line harder to read.
static constexpr size_t mostPadding = 12;
/// Comments are not aligned at the cost of passing this column.
static constexpr size_t lineWidth = 120;

static bool isOneOf(const Token &token,
                    std::initializer_list<llvm::StringLiteral> texts) {
  return llvm::is_contained(texts, token.text);
}

static bool needsSpace(const Token &left, const Token &right) {
  // Written tightly, `n^5` is refused as a mistaken power, and spaced it is
  // not.
  if (left.text == "^" || right.text == "^") {
    const Token *sign = left.text == "^" ? &left : &right;
    return sign[-1].text.end() != sign->text.begin() ||
           sign->text.end() != sign[1].text.begin();
  }
  // These would become other tokens.
  bool isNumber = left.kind == Token::Kind::Integer && &left == &right - 1 &&
                  (&left)[-1].text != ".";
  if ((isNumber && right.text == ".") ||
      (left.text == "|" && right.text == "|"))
    return true;
  if (left.joinsNext || right.joinsPrevious ||
      isOneOf(left, {"(", "[", ".", ".."}))
    return false;
  if (right.text == "..")
    return left.text == ",";
  return !isOneOf(right, {")", "]", ",", ":", ";", "."}) &&
         !(left.text == "{" && right.text == "}");
}

/// In columns. Only comments and strings hold other than ASCII text.
static size_t widthOf(StringRef text) {
  int width = llvm::sys::unicode::columnWidthUTF8(text);
  return width < 0 ? text.size() : width;
}

namespace {

struct PrintedLine {
  const Line *line;
  std::string code;
  size_t indent = 0;
  /// Where the `=` is in `code`, if the line declares a value in a module or a
  /// field.
  std::optional<size_t> equals;
  /// Whether it goes on with the statement above.
  bool continues = false;
};

/// Finds each line's indentation from the brackets that are open before it.
class Printer {
public:
  /// `padding` comes before the `=` of a declaration.
  PrintedLine print(const Line &line, const Line *nextCode, size_t padding);

private:
  /// The inside of a bracket, or the file.
  struct Nest {
    bool isBlock = true;
    /// Whether its statements are declarations.
    bool declares = true;
    /// Of a line that begins an item, and of one that closes the bracket.
    size_t indent = 0, closer = 0;
    /// The current statement or item: its first token and that line's indent.
    const Token *first = nullptr;
    size_t firstIndent = 0;
    /// Where its value, its condition or its `with` list begins.
    std::optional<size_t> value;
  };

  size_t indentOf(const Token &first) const;
  bool declaresAt(const Token &equals, const Line &line) const;
  void note(const Token &token, PrintedLine &printed);

  std::vector<Nest> nests{1};
  const Token *previous = nullptr;
};

} // namespace

size_t Printer::indentOf(const Token &first) const {
  const Nest &nest = nests.back();
  if (isOneOf(first, {")", "]", "}"}))
    return nest.closer;
  if (!nest.isBlock)
    return previous->text == "," ? nest.indent
                                 : nest.value.value_or(nest.indent);
  if (first.startsStatement || !nest.first)
    return nest.indent;
  if (first.text == "{" || (first.text == "else" && nest.first->text == "if"))
    return nest.firstIndent;
  return nest.value.value_or(nest.firstIndent + indentWidth);
}

bool Printer::declaresAt(const Token &equals, const Line &line) const {
  const Nest &nest = nests.back();
  return nest.declares && nest.first == line.code.front() &&
         &equals - nest.first == 1 + isOneOf(*nest.first, {"const", "let"});
}

/// `printed` ends with the token.
void Printer::note(const Token &token, PrintedLine &printed) {
  Nest &nest = nests.back();
  size_t end = widthOf(printed.code);
  bool endsLine = &token == printed.line->code.back();
  if (nest.isBlock ? token.startsStatement
                   : !nest.first || previous->text == ",") {
    nest.first = &token;
    nest.firstIndent = printed.indent;
    nest.value.reset();
  }
  if (nest.isBlock && nest.first && !endsLine) {
    bool assigns = token.text.ends_with("=") &&
                   token.kind == Token::Kind::Symbol &&
                   !isOneOf(token, {"==", "!=", "<=", ">="});
    bool leads = &token == nest.first &&
                 isOneOf(token, {"return", "yield", "if", "while"});
    if (assigns || leads ||
        (token.text == "with" && nest.first->text == "train"))
      nest.value = end + 1;
  } else if (token.text == ":" && !endsLine) {
    nest.value = end + 1;
  }

  if (token.text == "{") {
    bool declares = nest.declares && nest.first &&
                    (isOneOf(*nest.first, {"field", "optimizer", "if"}));
    // A block in a continued expression begins where that line does.
    bool inValue = nest.isBlock && nest.value &&
                   printed.indent == *nest.value &&
                   !isOneOf(*nest.first, {"train", "if", "while"});
    size_t base = inValue ? printed.indent : nest.firstIndent;
    nests.push_back({true, declares, base + indentWidth, base});
  } else if (isOneOf(token, {"(", "["})) {
    nests.push_back({false, false,
                     endsLine ? printed.indent + indentWidth : end,
                     printed.indent});
  } else if (isOneOf(token, {")", "]", "}"})) {
    nests.pop_back();
  }
  previous = &token;
}

PrintedLine Printer::print(const Line &line, const Line *nextCode,
                           size_t padding) {
  PrintedLine printed{&line};
  // A comment goes with the code below it, but stays inside its bracket.
  const Token *first = nextCode ? nextCode->code.front() : nullptr;
  printed.indent =
      !first || (line.code.empty() && isOneOf(*first, {")", "]", "}"}))
          ? nests.back().indent
          : indentOf(*first);
  printed.code.assign(printed.indent, ' ');
  printed.continues =
      !line.code.empty() && !first->startsStatement && first->text != "}";
  for (const Token *token : line.code) {
    if (token != first && needsSpace(*previous, *token))
      printed.code += ' ';
    if (token->text == "=" && declaresAt(*token, line)) {
      printed.equals = printed.code.size();
      printed.code.append(padding, ' ');
    }
    printed.code += token->text;
    note(*token, printed);
  }
  return printed;
}

static std::vector<PrintedLine> printLines(ArrayRef<Line> lines,
                                           ArrayRef<size_t> padding) {
  std::vector<PrintedLine> printed;
  Printer printer;
  size_t nextCode = 0;
  for (auto [number, line] : llvm::enumerate(lines)) {
    while (nextCode < number ||
           (nextCode < lines.size() && lines[nextCode].code.empty()))
      ++nextCode;
    printed.push_back(printer.print(
        line, nextCode < lines.size() ? &lines[nextCode] : nullptr,
        padding[number]));
  }
  return printed;
}

/// The spaces that line up the `=` of neighbouring declarations of one kind.
static std::vector<size_t> alignDeclarations(ArrayRef<PrintedLine> lines) {
  auto keyword = [](const PrintedLine &each) {
    const Token &first = *each.line->code.front();
    return first.kind == Token::Kind::Name ? "" : first.text;
  };
  std::vector<size_t> padding(lines.size());
  for (size_t first = 0, next = 1; first < lines.size(); first = next++) {
    const PrintedLine &head = lines[first];
    if (!head.equals)
      continue;
    size_t least = *head.equals, most = least;
    for (; next < lines.size() && !lines[next].line->followsBlank; ++next) {
      const PrintedLine &each = lines[next];
      if (each.continues || each.line->code.empty())
        continue;
      if (!each.equals || each.indent != head.indent ||
          keyword(each) != keyword(head) ||
          std::max(most, *each.equals) - std::min(least, *each.equals) >
              mostPadding)
        break;
      least = std::min(least, *each.equals);
      most = std::max(most, *each.equals);
    }
    for (size_t i = first; i < next; ++i)
      padding[i] = most - lines[i].equals.value_or(most);
  }
  return padding;
}

/// Lines up the comments that end neighbouring lines. A paragraph of
/// declarations counts as a whole.
static void alignComments(llvm::MutableArrayRef<PrintedLine> lines) {
  auto hasBoth = [](const PrintedLine &each) {
    return !each.line->code.empty() && !each.line->comment.empty();
  };
  for (size_t first = 0, next = 1; first < lines.size(); first = next++) {
    if (!hasBoth(lines[first]))
      continue;
    size_t code = widthOf(lines[first].code);
    size_t comment = widthOf(lines[first].line->comment);
    for (; next < lines.size() && !lines[next].line->followsBlank &&
           lines[next].indent == lines[first].indent;
         ++next) {
      if (!hasBoth(lines[next]) && lines[next].equals)
        continue;
      size_t widerCode = std::max(code, widthOf(lines[next].code));
      comment = std::max(comment, widthOf(lines[next].line->comment));
      if (!hasBoth(lines[next]) || widerCode + commentGap + comment > lineWidth)
        break;
      code = widerCode;
    }
    for (PrintedLine &each : lines.slice(first, next - first))
      if (hasBoth(each))
        each.code.append(code + commentGap - widthOf(each.code), ' ');
  }
}

static std::string layOut(const ast::File &file, StringRef newline) {
  std::vector<Line> lines = breakLines(file);
  // Padding moves what later lines are aligned with, so it needs a second pass.
  std::vector<PrintedLine> printed = printLines(
      lines,
      alignDeclarations(printLines(lines, std::vector<size_t>(lines.size()))));
  alignComments(printed);
  std::string text;
  for (const PrintedLine &each : printed)
    text += ((each.line->followsBlank ? newline : "") + each.code +
             each.line->comment + newline)
                .str();
  return text;
}

/// What a layout must not change: tokens, where statements begin, and comments.
static std::vector<std::pair<StringRef, bool>>
essenceOf(const ast::File &file) {
  std::vector<std::pair<StringRef, bool>> essence;
  for (const Token &token :
       llvm::concat<const Token>(file.tokens, file.comments))
    if (token.text != ";")
      essence.emplace_back(token.text, token.startsStatement);
  return essence;
}

std::optional<std::string> syntax::format(const SourceFile &file,
                                          Diagnostics &diagnostics) {
  size_t errors = diagnostics.size();
  ast::File tree = parseFile(file, diagnostics);
  if (diagnostics.size() > errors)
    return std::nullopt;

  // The file keeps the marks of the system that saved it.
  StringRef text = file.text;
  StringRef mark = text.drop_back(withoutByteOrderMark(text).size());
  bool hasReturns = text.split('\n').first.ends_with("\r");
  SourceFile result{file.path,
                    mark.str() + layOut(tree, hasReturns ? "\r\n" : "\n")};

  Diagnostics caused;
  ast::File again = parseFile(result, caused);
  if (caused.empty() && essenceOf(again) == essenceOf(tree))
    return std::move(result.text);
  diagnostics.push_back({Diag::Syntax,
                         {{&file}},
                         "formatting would change this program, which is a "
                         "fault of phasec; the file is left as it is"});
  return std::nullopt;
}
