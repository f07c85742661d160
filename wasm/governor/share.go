package governor

// originBuckets is how finely writes are told apart by origin. A collision only makes a read share less.
const originBuckets = 64

// shares finds the read that an identical one can follow.
type shares struct {
	leaders map[string]*call
	writes  [originBuckets]struct {
		inFlight int
		started  uint64
	}
}

type sharing struct {
	key    string // empty if the call does not share
	bucket uint32
	// writes is how many had been started when this read was sent; clean is false if one was then in flight.
	writes uint64
	clean  bool
}

func newSharing(c *call, r *Request, origin string) sharing {
	s := sharing{bucket: hash(origin) % originBuckets}
	if r.Variant != "" && r.Serial == "" && !c.is(Write|Task) {
		s.key = r.Method + " " + r.resource() + " " + r.Variant
	}
	return s
}

// share joins a read that is ready to go to an identical one, or else offers it for others to join.
func (g *Governor) share(c *call) bool {
	if c.ties.sharing.key == "" || c.retry.attempts > 0 || c.ties.followed() {
		return false
	}
	key := c.ties.sharing.key
	if leader := g.shares.leaders[key]; leader != nil && leader != c && g.shares.joinable(leader, c) {
		g.follow(c, leader)
		return true
	}
	if g.shares.leaders == nil {
		g.shares.leaders = map[string]*call{}
	}
	g.shares.leaders[key] = c
	return false
}

// joinable is false if the leader's answer could be older than a write that c's caller has already made.
func (s *shares) joinable(leader, c *call) bool {
	if leader.state != sent {
		return leader.priority <= c.priority
	}
	sharing := &leader.ties.sharing
	return sharing.clean && sharing.writes == s.writes[sharing.bucket].started
}

func (s *shares) started(c *call) {
	w := &s.writes[c.ties.sharing.bucket]
	if c.is(Write) {
		w.inFlight++
		w.started++
	}
	c.ties.sharing.writes, c.ties.sharing.clean = w.started, w.inFlight == 0
}

func (s *shares) ended(write *call) { s.writes[write.ties.sharing.bucket].inFlight-- }

func (s *shares) withdraw(c *call) {
	if key := c.ties.sharing.key; key != "" && s.leaders[key] == c {
		delete(s.leaders, key)
	}
}

// Followed reports whether others are waiting for a shared read's response.
func (g *Governor) Followed(id ID) bool {
	c := g.find(id)
	return c != nil && c.ties.followed()
}

// disband sends each follower of a shared read on its own.
func (g *Governor) disband(leader *call) {
	for leader.ties.followed() {
		c := leader.ties.followers.first()
		c.ties.leader, c.ties.sharing.key = nil, ""
		g.advance(c)
	}
}

// hash is 32-bit FNV-1a; hash/fnv would bring io and more into the module.
func hash(s string) uint32 {
	h := uint32(2166136261)
	for i := range len(s) {
		h = (h ^ uint32(s[i])) * 16777619
	}
	return h
}
