-- The interpreter raises errors and yields coroutines by longjmp.
local function descend(depth, catching_depth)
  if depth == 0 then error("the bottom") end
  if depth == catching_depth then return pcall(descend, depth - 1, catching_depth) end
  return (string.gsub("x", "x", function() descend(depth - 1, catching_depth) end))
end

local numbers = coroutine.wrap(function()
  for i = 1, math.huge do pcall(coroutine.yield, i) end
end)

for round = 1, 200 do descend(6, 1 + numbers() % 6) end
