[(method_declaration) (constructor_declaration)] @function
[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration)] @type
(method_invocation name: (identifier) @call)
(object_creation_expression
  type: [(type_identifier) @call (generic_type (type_identifier) @call)])
(import_declaration) @import
(package_declaration [(identifier) (scoped_identifier)] @package)
