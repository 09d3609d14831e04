(function_declaration) @function
[(class_declaration) (object_declaration)] @type
(call_expression . [(identifier) @call (navigation_expression (identifier) @call .)])
(import) @import
(package_header (qualified_identifier) @package)
