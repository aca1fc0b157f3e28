-- Sends the HTTP request in the file args[1]. Where it holds the id args[2], each request gets
-- a new one: a server may refuse an id that is still in flight.
function init(args)
  local text = assert(io.open(args[1], "rb")):read("*a")
  local id = tonumber(args[2])
  if not id then
    request = function() return text end
    return
  end
  local pieces = {}
  for piece in (text .. args[2]):gmatch("(.-)" .. args[2]) do
    pieces[#pieces + 1] = piece
  end
  request = function()
    id = id + 1
    return table.concat(pieces, string.format("%d", id))
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format("[%d,%d,%d,%d,%d]",
    summary.requests, summary.bytes, failures, summary.duration, latency:percentile(99)))
end
