-- For wrk: sends a file's requests in turn. Each ends in a NUL byte.

---@type string[]
local requests = {}
local sent = 0

---@param arguments string[]
function init(arguments)
  local file = assert(io.open(arguments[1], "rb"))
  for text in file:read("*a"):gmatch("%Z+") do
    requests[#requests + 1] = text
  end
  file:close()
end

---@return string
function request()
  sent = sent + 1
  return requests[(sent - 1) % #requests + 1]
end

---@param summary {requests: integer, duration: number, errors: table<string, integer>}
---@param latency {percentile: fun(self: any, percent: number): number}
function done(summary, latency)
  local failures = 0
  for _, count in pairs(summary.errors) do
    failures = failures + count
  end
  print(("%d %d %d %d"):format(summary.requests, failures, summary.duration, latency:percentile(99)))
end
