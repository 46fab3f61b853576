# What a definition is in each language. This is also ast-grep's own settings file, in place of
# any that the project has: the C++ grammar reads C too, and TSX reads JavaScript.
ruleDirs: []
languageGlobs:
  cpp: ["*.c", "*.h", "*.hh", "*.hpp", "*.hxx", "*.cc", "*.cpp", "*.cxx"]
  tsx: ["*.tsx", "*.js", "*.jsx", "*.mjs", "*.cjs"]

# `named` lists the kinds of node whose `name` field holds the symbol. `others` are ast-grep rules,
# in which the utility rule `symbol` matches it.
definitions:
  python:
    files: py pyi
    named: function_definition class_definition
    others:
      - kind: assignment
        has: {field: left, matches: symbol}
        not: {inside: {kind: function_definition, stopBy: end}}
      - {kind: type_alias_statement, has: {field: left, matches: symbol}}
  typescript: &typescript
    files: ts mts cts
    named: >-
      function_declaration generator_function_declaration function_signature class_declaration
      abstract_class_declaration interface_declaration type_alias_declaration enum_declaration
      method_definition method_signature abstract_method_signature public_field_definition
      internal_module function_expression
    others:
      - kind: variable_declarator
        has: {field: name, matches: symbol}
        any:
          - &function
            has: {any: [{kind: arrow_function}, {kind: function_expression}]}
          - not: {inside: {kind: statement_block, stopBy: end}}
      - {kind: pair, has: {field: key, matches: symbol}, all: [*function]}
      - kind: assignment_expression
        has: {field: left, has: {field: property, matches: symbol}}
        all: [*function]
  tsx:
    <<: *typescript
    files: tsx js jsx mjs cjs
  go:
    files: go
    named: function_declaration method_declaration method_elem type_spec type_alias
    others:
      - any: [{kind: const_spec}, {kind: var_spec}]
        has: {kind: identifier, matches: symbol}
        not: {inside: {kind: block, stopBy: end}}
  rust:
    files: rs
    named: >-
      function_item function_signature_item struct_item enum_item enum_variant union_item
      trait_item type_item const_item static_item mod_item macro_definition
  cpp:
    files: c h hh hpp hxx cc cpp cxx
    named: preproc_def preproc_function_def alias_declaration namespace_definition enumerator
    others:
      - any:
          - {kind: class_specifier}
          - {kind: struct_specifier}
          - {kind: union_specifier}
          - {kind: enum_specifier}
        all: [{has: {field: name, matches: symbol}}, {has: {field: body, regex: ""}}]
      - kind: function_definition
        has: &declares
          field: declarator
          any:
            - matches: symbol
            - has:
                stopBy: {kind: parameter_list}
                matches: symbol
                not: {kind: namespace_identifier}
      - {kind: type_definition, has: *declares}
  java:
    files: java
    named: >-
      class_declaration interface_declaration enum_declaration record_declaration enum_constant
      annotation_type_declaration method_declaration constructor_declaration
    others:
      - {kind: field_declaration, has: {field: declarator, has: {field: name, matches: symbol}}}
  csharp:
    files: cs
    named: >-
      class_declaration interface_declaration struct_declaration enum_declaration
      record_declaration delegate_declaration method_declaration constructor_declaration
      property_declaration local_function_statement
  kotlin:
    files: kt kts
    others:
      - {kind: function_declaration, has: {kind: simple_identifier, matches: symbol}}
      - any: [{kind: class_declaration}, {kind: object_declaration}, {kind: type_alias}]
        has: {kind: type_identifier, matches: symbol}
  swift:
    files: swift
    named: >-
      class_declaration protocol_declaration function_declaration protocol_function_declaration
      typealias_declaration
  scala:
    files: scala
    named: >-
      class_definition object_definition trait_definition function_definition
      function_declaration type_definition
  ruby:
    files: rb
    named: method singleton_method class module
    others:
      - {kind: assignment, has: {field: left, kind: constant, matches: symbol}}
  php:
    files: php
    named: >-
      function_definition method_declaration class_declaration interface_declaration
      trait_declaration enum_declaration
  lua:
    files: lua
    named: function_declaration
    others:
      - kind: function_declaration
        has: {field: name, has: {nthChild: 2, matches: symbol}}
  bash:
    files: sh bash
    named: function_definition
