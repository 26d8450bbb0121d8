package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/check/manifest"
	"github.com/nodefall/nodefall/internal/core/advice"
)

func (c *checker) imageSkew(p pairing) {
	w := p.onSpot
	// With several floors, as in a blue-green release, matching any one is enough.
	matches := func(floor *workload) bool { index, _ := skewedContainer(w, floor); return index < 0 }
	if slices.ContainsFunc(p.floors, matches) || !c.firstBlame(advice.ImageSkew, w) {
		return
	}
	index, other := skewedContainer(w, p.floors[0])
	where := w.podField(fmt.Sprintf("containers.%d.image", index))
	where.related = p.related
	severity, caveat := p.weigh(Error)
	c.find(advice.ImageSkew, severity, where, "It runs %s while its standard twin %s runs %s, so %s serves two versions, and a preemption changes which one answers.%s",
		w.Template.Containers[index].Image, p.floors[0].Name, other, p.service, caveat)
}

// skewedContainer returns the index of the first of w's containers whose image
// differs from its counterpart's, and that image; or -1. If no containers
// pair, the first ones are taken for the app.
func skewedContainer(w, twin *workload) (int, string) {
	mine, theirs := w.Template.Containers, twin.Template.Containers
	paired := false
	for i, own := range mine {
		j := counterpart(own, theirs)
		if j >= 0 && parseImage(own.Image).differs(parseImage(theirs[j].Image)) {
			return i, theirs[j].Image
		}
		paired = paired || j >= 0
	}
	if !paired {
		return 0, theirs[0].Image
	}
	return -1, ""
}

// counterpart finds a container among a twin's, by name and then by repository. It returns -1 for none.
func counterpart(own manifest.Container, theirs []manifest.Container) int {
	if i := slices.IndexFunc(theirs, func(c manifest.Container) bool { return c.Name == own.Name }); i >= 0 {
		return i
	}
	repository := parseImage(own.Image).repository
	return slices.IndexFunc(theirs, func(c manifest.Container) bool { return parseImage(c.Image).repository == repository })
}

type image struct{ repository, tag, digest string }

func parseImage(reference string) image {
	var i image
	i.repository, i.digest, _ = strings.Cut(reference, "@")
	if colon := strings.LastIndexByte(i.repository, ':'); colon > strings.LastIndexByte(i.repository, '/') {
		i.repository, i.tag = i.repository[:colon], i.repository[colon+1:]
	} else if i.digest == "" {
		i.tag = "latest"
	}
	for _, implied := range []string{"index.docker.io/", "docker.io/", "library/"} {
		i.repository = strings.TrimPrefix(i.repository, implied)
	}
	return i
}

// differs is false where it cannot tell, as between a tag and a digest.
func (i image) differs(other image) bool {
	if i.digest != "" && other.digest != "" {
		return i.digest != other.digest
	}
	return i.repository != other.repository || i.tag != "" && other.tag != "" && i.tag != other.tag
}
