// Package prose keeps our own words apart from the names that clusters give, so that each format can escape and style them.
package prose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodefall/nodefall/internal/text/markdown"
	"github.com/nodefall/nodefall/internal/text/termtext"
)

// shownNames is how many names of a list are given on one line.
const shownNames = 3

// markup matches what Markdown could act on, bare addresses included.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~@#$]|://|(?i:www\\.)")

// Phrase is words mixed with names, on one line.
type Phrase []Piece

// Piece is some words, or one name.
type Piece struct {
	Text   string
	IsName bool
	// Anchor is the ID of the place in the same HTML page that tells more.
	Anchor string
}

// Words starts a phrase with our own words.
func Words(text string) Phrase { return Phrase{}.Words(text) }

// Name starts a phrase with a name.
func Name(text string) Phrase { return Phrase{}.Name(text) }

// Words adds our own words.
func (p Phrase) Words(text string) Phrase { return p.Then(Phrase{{Text: termtext.Line(text)}}) }

// Name adds a name.
func (p Phrase) Name(text string) Phrase {
	return p.Then(Phrase{{Text: termtext.Line(text), IsName: true}})
}

// Then adds another phrase.
func (p Phrase) Then(next Phrase) Phrase { return slices.Concat(p, next) }

// Names adds the first few of a list, of which some more were left out before, and counts the rest.
func (p Phrase) Names(all []string, omitted int) Phrase {
	shown := all[:min(len(all), shownNames)]
	for n, text := range shown {
		if n > 0 {
			p = p.Words(", ")
		}
		p = p.Name(text)
	}
	if more := len(all) - len(shown) + omitted; more > 0 {
		return p.Words(fmt.Sprintf(" and %d more", more))
	}
	return p
}

// LinkedTo makes the whole phrase a link. An empty anchor makes none.
func (p Phrase) LinkedTo(anchor string) Phrase {
	linked := slices.Clone(p)
	for i := range linked {
		linked[i].Anchor = anchor
	}
	return linked
}

func (p Phrase) String() string {
	var out strings.Builder
	for _, piece := range p {
		out.WriteString(piece.Text)
	}
	return out.String()
}

// Markdown is safe in a paragraph and in a table's cell.
func (p Phrase) Markdown() string {
	var out strings.Builder
	for _, piece := range p {
		if piece.IsName {
			// A bar ends a table's cell even inside code.
			out.WriteString(markdown.Code(strings.ReplaceAll(piece.Text, "|", "¦")))
		} else {
			out.WriteString(markup.ReplaceAllStringFunc(piece.Text, asEntity))
		}
	}
	return out.String()
}

// asEntity gives the first character a form that Markdown never acts on.
func asEntity(match string) string { return fmt.Sprintf("&#%d;%s", match[0], match[1:]) }
