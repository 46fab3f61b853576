# The terminal's own colours, on its own background, light or dark.
dark: true
colors:
  background: default
  surface: default
  border: bright_black
  selection: default
  text: default
  muted: default
  accent: cyan
  success: green
  warning: yellow
  error: red
  added: default
  removed: default
syntax:
  keyword: magenta
  string: green
  number: yellow
  comment: bright_black
  function: blue
  type: cyan
