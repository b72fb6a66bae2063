"""Highlights Phase for Pygments, and so for mkdocs, Sphinx and Jupyter."""

from pygments.lexer import RegexLexer, bygroups, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

RESERVED = "break const continue else fn for if import in let return var while yield".split()
OPERATORS = "and not or".split()
CONSTANTS = "false none true".split()
TYPES = "bool complex f16 f32 i32 u32 vec2 vec3 vec4".split()

# These words are names too, so each counts only where a name could not stand.
BEFORE_NAME = r"(?=[ \t]+(?!(?:and|or|in|for|limit)\b|max[ \t]*=)[A-Za-z_])"
AFTER_VALUE = r"(?<=[\w)\]}])([ \t]+)"
CLAUSES = r"(batch|limit|precision|when|with)\b"


class PhaseLexer(RegexLexer):  # type: ignore[misc]
    name = "Phase"
    aliases = ["phase"]
    filenames = ["*.phase"]

    tokens = {
        "root": [
            (r"//.*", Comment.Single),
            (r'"[^"\n]*"?', String),
            (r"(\.\.)", Operator),
            (r"(\.)(\d+|[A-Za-z_]\w*)", bygroups(Punctuation, Name)),
            (r"(fn)([ \t]+)(\w+)", bygroups(Keyword, Whitespace, Name.Function)),
            (
                rf"(kernel|train){BEFORE_NAME}([ \t]+)(\w+)",
                bygroups(Keyword, Whitespace, Name.Function),
            ),
            (
                rf"(struct|field|optimizer){BEFORE_NAME}([ \t]+)(\w+)",
                bygroups(Keyword, Whitespace, Name.Class),
            ),
            (rf"(param|state|extern|serve){BEFORE_NAME}", Keyword),
            (r"update(?=[ \t]*(\{|for\b|when\b))", Keyword),
            (words(RESERVED, suffix=r"\b"), Keyword),
            (words(OPERATORS, suffix=r"\b"), Operator.Word),
            (words(CONSTANTS, suffix=r"\b"), Keyword.Constant),
            (words(TYPES, suffix=r"\b"), Keyword.Type),
            (CLAUSES + BEFORE_NAME, Keyword),
            (AFTER_VALUE + CLAUSES + r"(?=[ \t]+[\d(])", bygroups(Whitespace, Keyword)),
            (r"[A-Za-z_]\w*", Name),
            (r"0x[\da-fA-F_]+", Number.Hex),
            (r"\d[\d_]*(?![\d_eEi]|\.(?!\.))", Number.Integer),
            (r"\d[\d_]*(\.(?!\.)[\d_]*)?([eE][-+]?\d+)?i?", Number.Float),
            (r"[-+*/%@&|^~<>=!]", Operator),
            (r"[()\[\]{},:;.]", Punctuation),
            (r"\s+", Whitespace),
        ]
    }
