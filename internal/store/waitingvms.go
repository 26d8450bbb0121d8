package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodefall/nodefall/internal/core/fact"
	"github.com/nodefall/nodefall/internal/store/document"
)

// WaitingVM is the loss of a VM that matches no cluster yet. It is on no Node's record.
type WaitingVM struct {
	Loss fact.Fact `json:"loss"`
	// Since is the wall time at which the wait began. It is zero once the wait is over.
	Since time.Time `json:"since,omitzero"`
}

func (s *Store) waitingVMs() table[WaitingVM] {
	return table[WaitingVM]{s, document.WaitingVMs, func(vm *WaitingVM) document.Document {
		if vm.Since.IsZero() {
			return document.Document{Expires: s.now().Add(-time.Second)}
		}
		return document.Document{
			Fields:  document.Fields{document.Scope: everything, document.Name: vm.Loss.Name},
			Expires: s.expiry(vm.Since, s.options.PodRetention),
		}
	}}
}

// WaitingVMs returns the lost VMs whose wait is not over.
func (s *Store) WaitingVMs(ctx context.Context) ([]WaitingVM, error) {
	return s.waitingVMs().find(ctx, document.AllWaitingVMs, time.Time{}, everything)
}

// WaitingVMsNamed is WaitingVMs for some names. It misses the waits that a release with Resolve workflows began.
func (s *Store) WaitingVMsNamed(ctx context.Context, names ...string) ([]WaitingVM, error) {
	return s.waitingVMs().find(ctx, document.WaitingVMsByName, time.Time{}, names...)
}

// StillWaiting returns those of the losses whose wait is not over.
func (s *Store) StillWaiting(ctx context.Context, lossIDs []string) (losses []fact.Fact, err error) {
	found, err := s.waitingVMs().get(ctx, lossIDs...)
	for _, id := range lossIDs {
		if vm := found[id]; !vm.Since.IsZero() {
			losses = append(losses, vm.Loss)
		}
	}
	return losses, err
}

// AddWaitingVMs leaves a loss that already waits as it is.
func (s *Store) AddWaitingVMs(ctx context.Context, losses []fact.Fact) error {
	byID := map[string]fact.Fact{}
	for _, loss := range losses {
		byID[loss.ID] = loss
	}
	return s.waitingVMs().update(ctx, slices.Sorted(maps.Keys(byID)), func(id string, vm *WaitingVM) bool {
		if !vm.Since.IsZero() {
			return false
		}
		*vm = WaitingVM{Loss: byID[id], Since: fact.Instant(s.now())}
		return true
	})
}

// RemoveWaitingVMs ends the losses' waits, and says which of them were not over yet.
func (s *Store) RemoveWaitingVMs(ctx context.Context, lossIDs []string) (map[string]bool, error) {
	waited := map[string]bool{}
	for _, id := range lossIDs {
		waited[id] = false
	}
	err := s.waitingVMs().update(ctx, slices.Sorted(maps.Keys(waited)), func(id string, vm *WaitingVM) bool {
		waited[id] = !vm.Since.IsZero()
		*vm = WaitingVM{}
		return waited[id]
	})
	return waited, err
}
