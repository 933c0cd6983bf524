-- Runs once in each interpreter, after the native functions are in place. It keeps what scripts
-- may use, and makes all of it read-only.
local is_library = ...
local stock, internal = _G, internal
local concat, next, type = table.concat, next, type
local loadstring, pcall, xpcall, setmetatable = loadstring, pcall, xpcall, setmetatable

-- Stock Lua has no read-only tables, so each hides behind an empty one. The null in its metatable
-- tells the guards of the raw functions.
local function freeze(contents, front)
  local metatable = { cjson.null, __index = contents, __newindex = internal.refuse_write }
  metatable.__metatable = false
  return setmetatable(front or {}, metatable), metatable
end

local function pick(from, names)
  local picked = {}
  for name in names:gmatch("%S+") do picked[name] = from[name] end
  return picked
end

local function strict(contents)
  return setmetatable(contents, { __index = internal.refuse_read })
end

local globals = pick(stock, [[_VERSION assert collectgarbage error gcinfo getmetatable ipairs
  loadstring next pairs rawequal rawget rawset select setmetatable tonumber tostring type unpack]])

-- A failed command raises a table, and scripts expect to catch its text.
local function plain_error(succeeded, ...)
  if not succeeded and type((...)) == "table" and type((...).err) == "string" then
    return false, (...).err
  end
  return succeeded, ...
end

function globals.pcall(...)
  return plain_error(pcall(...))
end

-- When a script is being stopped, its handler would run where nothing can interrupt it.
local is_stopping = internal.is_stopping
function globals.xpcall(body, handler)
  return xpcall(body, function(problem)
    if is_stopping() then return problem end
    return handler(problem)
  end)
end

-- No Lua code may run while the parser does.
function globals.load(read, name)
  local pieces = {}
  for piece in read do
    if piece == "" then break end
    pieces[#pieces + 1] = piece
  end
  return loadstring(concat(pieces), name or "=(load)")
end

for name, value in next, {
  LOG_DEBUG = 0, LOG_VERBOSE = 1, LOG_NOTICE = 2, LOG_WARNING = 3,
  REPL_NONE = 0, REPL_AOF = 1, REPL_SLAVE = 2, REPL_REPLICA = 2, REPL_ALL = 3,
  REDIS_VERSION = "7.4.0", REDIS_VERSION_NUM = 0x070400,
} do redis[name] = value end
cjson._NAME, cjson._VERSION = "cjson", "2.1.0"
cmsgpack._NAME = "cmsgpack"

-- There is no debugger, and effects are always what is logged.
function redis.breakpoint() return false end
function redis.debug() end
function redis.replicate_commands() return true end

string.gfind = string.gmatch
for name, library in next, pick(stock, "bit cjson cmsgpack coroutine math redis string struct table") do
  globals[name] = freeze(library)
end
globals.os = freeze(pick(os, "clock"))
globals.server = globals.redis
getmetatable("").__metatable = freeze({ __index = globals.string })

-- While a library loads, it can do little but register functions.
local loading = pick(redis, [[log LOG_DEBUG LOG_VERBOSE LOG_NOTICE LOG_WARNING REDIS_VERSION
  REDIS_VERSION_NUM]])
loading.register_function = internal.register_function
loading = freeze(strict(loading))

local front, metatable = freeze(strict(is_library and { redis = loading, server = loading } or globals))
globals._G = front
strict(globals)
setfenv(0, front)
return { globals = globals, finish_loading = function() metatable.__index = globals end }
