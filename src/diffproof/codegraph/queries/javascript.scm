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
(formal_parameters) @parameters
(arrow_function parameter: (identifier) @parameters)
(export_statement "default" [declaration: (_ name: (_) @default) value: (identifier) @default])
(assignment_expression
  left: (member_expression) @_exports (#eq? @_exports "module.exports")
  right: (identifier) @default)
(export_statement (export_clause (export_specifier alias: (_)) @renamed) !source)
