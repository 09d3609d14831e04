[(function_declaration) (method_declaration)] @function
(type_spec) @type
(source_file (const_declaration (const_spec) @value))
(source_file (var_declaration (var_spec) @value))
(call_expression function: [(identifier) @call (selector_expression field: (_) @call)])
(composite_literal type: [(type_identifier) @call (qualified_type name: (_) @call)])
(import_spec) @import
(package_clause (package_identifier) @package)
(parameter_list) @parameters
