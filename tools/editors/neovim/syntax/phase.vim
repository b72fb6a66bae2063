" Highlights Phase, in Vim and in Neovim.

if exists("b:current_syntax")
  finish
endif
let b:current_syntax = "phase"

syntax keyword phaseKeyword break const continue else fn for if import in let return var while yield
syntax keyword phaseKeyword and not or
syntax keyword phaseConstant false none true
syntax keyword phaseType bool complex f16 f32 i32 u32 vec2 vec3 vec4

" These words are names too, so each counts only where a name could not stand.
syntax match phaseKeyword /\v\.@<!<(kernel|train|struct|field|optimizer|param|state|extern|serve|batch|limit|precision|when|with)\ze\s+((and|or|in|for|limit)>|max\s*\=)@!\w/
syntax match phaseKeyword /\v\.@<!<update\ze\s*(\{|for>|when>)/

syntax match phaseFunction /\v(<(fn|kernel|train)\s+)@<=\h\w*\ze\(/
syntax match phaseNumber /\v<(0x[0-9a-fA-F_]+|\d[0-9_]*(\.\.@![0-9_]*)?([eE][-+]?\d+)?i?)/
syntax match phaseString /"[^"]*"\?/
syntax match phaseComment "//.*" contains=@Spell

highlight default link phaseKeyword Keyword
highlight default link phaseConstant Boolean
highlight default link phaseType Type
highlight default link phaseFunction Function
highlight default link phaseNumber Number
highlight default link phaseString String
highlight default link phaseComment Comment
