[(function_definition) (preproc_function_def)] @function
[(struct_specifier name: (_) body: (_)) (enum_specifier name: (_) body: (_)) (type_definition)] @type
(preproc_def value: (_)) @value
(call_expression function: [(identifier) @call (field_expression field: (field_identifier) @call)])
(preproc_include) @import
