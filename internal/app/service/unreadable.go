package service

import (
	"context"
	"time"

	"github.com/nodefall/nodefall/internal/store"
)

const leadTimeout = 30 * time.Second

// reportUnreadable counts each read of a damaged record, and now and then logs the record and points doctor to it.
func (p *process) reportUnreadable(ctx context.Context) {
	tell := store.Sparingly(time.Now, func(u store.Unreadable) {
		u.Log(p.Log)
		go p.addLead(ctx, u)
	})
	p.store.OnUnreadable(func(u store.Unreadable) {
		p.metrics.UnreadableRecord(u.Collection)
		tell(u)
	})
}

func (p *process) addLead(ctx context.Context, u store.Unreadable) {
	bounded, cancel := context.WithTimeout(ctx, leadTimeout)
	defer cancel()
	if err := p.store.AddLead(bounded, u.Ref); err != nil && ctx.Err() == nil {
		p.Log.Warn("could not note an unreadable record for doctor", "error", err)
	}
}
