package hint

// Quota is one policy's state, as of the request that was answered.
type Quota struct {
	// Remaining is how many more requests the server will take.
	Remaining float64
	// Limit is the whole quota, or 0 if it was not given.
	Limit float64
	// ResetMs is the time until the quota returns, if HasReset.
	ResetMs  float64
	HasReset bool
	// Policy is equal for responses that list the same limits, whichever is tightest. 0 if none was given.
	Policy float64
}

// maxPolicies bounds the policies read from one field. Servers list two or three.
const maxPolicies = 16

// choice keeps the tightest of the policies offered to it.
type choice struct {
	best   Quota
	found  bool
	policy float64
}

func (c *choice) offer(q Quota, hasRemaining bool) {
	c.policy = max(c.policy, q.Limit)
	if !hasRemaining {
		return
	}
	tie := q.Remaining == c.best.Remaining
	if !c.found || q.Remaining < c.best.Remaining || tie && q.ResetMs > c.best.ResetMs {
		c.best, c.found = q, true
	}
}

func tightest(f *fields, clockMs float64) (Quota, bool) {
	var c choice
	c.combined(f[fieldRateLimit], f[fieldPolicy], clockMs)
	for family := fieldFamilies; family < fieldCount; family += familySize {
		// Servers often send the same policy in the older X- fields too, with a coarser reset.
		before := c
		c.separate(f[family:family+familySize], clockMs)
		if before.found && before.best.HasReset && before.best.Remaining == c.best.Remaining && before.best.Limit == c.best.Limit {
			c.best = before.best
		}
	}
	c.best.Policy = c.policy
	return c.best, c.found
}

// combined reads the RateLimit field: a list of `"name";r=19;t=2`, or draft 7's `limit=20, remaining=19, reset=2`.
func (c *choice) combined(list, policies string, clockMs float64) {
	var q Quota
	var hasRemaining bool
	finish := func() {
		c.offer(q, hasRemaining)
		q, hasRemaining = Quota{}, false
	}
	for n := 0; list != "" && n < 3*maxPolicies; n++ {
		var member string
		member, list = cutItem(list, ',')
		for member != "" {
			var parameter string
			parameter, member = cutItem(member, ';')
			key, value := pair(parameter)
			switch {
			case value == "" || parameter[0] == '"': // a name starts a policy
				finish()
				q.Limit = limitOf(policies, parameter)
			case key == "limit":
				if q.Limit > 0 {
					finish()
				}
				q.Limit, _ = number(value)
			case key == "r" || key == "remaining":
				if hasRemaining {
					finish()
				}
				q.Remaining, hasRemaining = count(value)
			case key == "t" || key == "reset":
				if q.HasReset {
					finish()
				}
				q.setReset(value, clockMs)
			}
		}
	}
	finish()
}

// limitOf finds the q parameter of a named policy in RateLimit-Policy.
func limitOf(policies, name string) float64 {
	for n := 0; policies != "" && n < maxPolicies; n++ {
		var member string
		member, policies = cutItem(policies, ',')
		listed, parameters := cutItem(member, ';')
		for unquote(listed) == unquote(name) && parameters != "" {
			var parameter string
			parameter, parameters = cutItem(parameters, ';')
			if key, value := pair(parameter); key == "q" {
				limit, _ := number(value)
				return limit
			}
		}
	}
	return 0
}

// separate reads one family of Limit, Remaining and Reset fields. Repeated fields are matched by position,
// and a shorter list's last value stands for the rest.
func (c *choice) separate(family []string, clockMs float64) {
	var lists, values [familySize]string
	copy(lists[:], family)
	for n := 0; lists[familyRemaining] != "" && n < maxPolicies; n++ {
		for i := range lists {
			if lists[i] != "" {
				values[i], lists[i] = cutItem(lists[i], ',')
				values[i], _ = cutItem(values[i], ';')
			}
		}
		var q Quota
		var hasRemaining bool
		q.Limit, _ = number(values[familyLimit])
		q.Remaining, hasRemaining = count(values[familyRemaining])
		if q.setReset(values[familyResetAfter], clockMs); !q.HasReset {
			q.setReset(values[familyReset], clockMs)
		}
		c.offer(q, hasRemaining)
	}
}

// setReset ignores a reset in the past, which means that the clocks disagree.
func (q *Quota) setReset(value string, clockMs float64) {
	if ms, ok := until(value, clockMs); ok && ms >= 0 {
		q.ResetMs, q.HasReset = ms, true
	}
}
