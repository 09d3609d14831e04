[(function_item) (macro_definition)] @function
[(struct_item) (enum_item) (trait_item) (impl_item) (type_item) (mod_item body: (_))] @type
[(const_item) (static_item)] @value
(call_expression
  function: [
    (identifier) @call
    (field_expression field: (field_identifier) @call)
    (scoped_identifier name: (identifier) @call)
  ])
(generic_function
  function: [
    (identifier) @call
    (field_expression field: (field_identifier) @call)
    (scoped_identifier name: (identifier) @call)
  ])
(macro_invocation macro: (identifier) @call)
; A macro's arguments are only tokens, and assertions hold most of a test's calls.
(token_tree (identifier) @call . (token_tree "("))
(struct_expression name: (type_identifier) @call)
[(use_declaration) (mod_item !body)] @import
