-- Redis runs Lua 5.1 and lets no script define a global.
std = 'lua51'
read_globals = {
  'ARGV', 'KEYS', 'cjson', 'redis', 'struct',
  'COMMANDS', 'KEY_TABLE', 'refuse', 'require_optional', 'shortcut',
}
globals = { 'NAMED_KEYS' } -- lib/keys.lua adds to it.
max_line_length = 120
ignore = { '212/_.*' } -- An argument that only another backend needs.
