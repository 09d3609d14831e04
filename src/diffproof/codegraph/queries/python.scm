(function_definition) @function
(class_definition) @type
(module (expression_statement (assignment left: (identifier)) @value))
(call function: [(identifier) @call (attribute attribute: (identifier) @call)])
[(import_statement) (import_from_statement)] @import
[(parameters) (lambda_parameters)] @parameters
