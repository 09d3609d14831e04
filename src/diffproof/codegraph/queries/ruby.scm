[(method) (singleton_method)] @function
[(class) (module)] @type
(assignment left: (constant)) @value
(call method: (identifier) @call)
(call receiver: (constant) @call method: (identifier) @_new (#eq? @_new "new"))
(body_statement (identifier) @call)
(call method: (identifier) @_require (#any-of? @_require "require" "require_relative")) @import
