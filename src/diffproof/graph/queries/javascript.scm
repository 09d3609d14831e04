[
  (function_declaration)
  (generator_function_declaration)
  (method_definition)
  (variable_declarator name: (identifier) value: [(arrow_function) (function_expression)])
  (variable_declarator
    name: (identifier)
    value: (call_expression arguments: (arguments . (arrow_function))))
  (pair value: [(arrow_function) (function_expression)])
  (assignment_expression right: [(arrow_function) (function_expression)])
] @function
(class_declaration) @type
(program (lexical_declaration (variable_declarator name: (identifier)) @value))
(export_statement (lexical_declaration (variable_declarator name: (identifier)) @value))
(call_expression function: [(identifier) @call (member_expression property: (_) @call)])
(new_expression constructor: [(identifier) @call (member_expression property: (_) @call)])
[(import_statement) (export_statement source: (_))] @import
(variable_declarator
  value: (call_expression function: (identifier) @_require (#eq? @_require "require"))) @import
