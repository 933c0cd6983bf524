local random = math.random
local function draw(depth)
  local kind, value = random(depth < 3 and 8 or 6), {}
  if kind == 1 then return random(2) == 1 end
  if kind == 2 then return (2 ^ random(0, 65) + random(-1, 1)) * (random(2) * 2 - 3) end
  if kind == 3 then return (random() - 0.5) * 10 ^ random(-8, 20) end
  if kind == 4 then return random(-200, 300) / 2 ^ random(0, 2) end
  if kind <= 6 then
    for i = 1, random(0, kind == 5 and 6 or 28) do value[i] = string.char(random(0, 255)) end
    return table.concat(value)
  end
  for i = 1, random(0, 17 - depth * 6) do value[kind == 7 and i or "f" .. random(50)] = draw(depth + 1) end
  return value
end

local function damage(text)
  local at, marks = random(#text), '{}[]",:\\-e.0x tnu'
  local mark = random(#marks)
  return text:sub(1, at - 1) .. marks:sub(mark, mark) .. text:sub(at + random(0, 1))
end

local function again(decode, text)
  return { pcall(function() return cmsgpack.pack(0, decode(text)) end) }
end

local value = { draw(0), draw(1), draw(2) }
local json, packed = cjson.encode(value), cmsgpack.pack(value)
return {
  json, packed, again(cjson.decode, json), again(cmsgpack.unpack, packed),
  again(cjson.decode, damage(json)), again(cjson.decode, json:sub(1, random(#json))),
  again(cmsgpack.unpack, packed:sub(1, random(#packed))),
}
