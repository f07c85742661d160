-- Takes a token from the bucket at KEYS[1], which holds ARGV[1] tokens and gains as many in ARGV[2] microseconds.
-- The value is its tokens and when they were counted. A full bucket has no key.
local limit, window = tonumber(ARGV[1]), tonumber(ARGV[2])
local clock = redis.call("TIME")
local now = clock[1] * 1e6 + clock[2]

local tokens, counted = limit, now
local stored = redis.call("GET", KEYS[1])
if stored then
  tokens, counted = struct.unpack("<dd", stored)
  tokens = math.min(limit, tokens + math.max(0, now - counted) * limit / window)
end

local granted = tokens >= 1
if granted then
  tokens = tokens - 1
end
-- A refusal writes nothing, unless the clock has gone back, as it may in a failover.
if granted or now < counted then
  local fullInMs = 1 + (limit - tokens) * window / limit / 1000
  redis.call("SET", KEYS[1], struct.pack("<dd", tokens, now), "PX", string.format("%d", fullInMs))
end
-- Redis would cut the fraction off a number.
return { granted and "1" or "0", string.format("%.17g", tokens) }
