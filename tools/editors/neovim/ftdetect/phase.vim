autocmd BufRead,BufNewFile *.phase setfiletype phase
