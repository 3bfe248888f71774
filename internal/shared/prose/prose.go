// Package prose makes lists and other people's text fit for a message.
package prose

import (
	"fmt"
	"strings"
	"unicode"
)

// Texts returns each item as it prints.
func Texts[T any](items []T) (texts []string) {
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

// List names every item, with commas between.
func List[T any](items []T) string { return strings.Join(Texts(items), ", ") }

// Some names a handful of items and counts the rest, where there may be hundreds.
func Some[T any](items []T) string { return First(items, 6) }

// First names at most that many items, and counts the rest.
func First[T any](items []T, most int) string {
	if len(items) <= most {
		return List(items)
	}
	return fmt.Sprintf("%s and %d more", List(items[:most]), len(items)-most)
}

// Printable turns line breaks, tabs and whatever could steer a terminal into spaces.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

// Line is Printable with single spaces, and none at either end.
func Line(text string) string { return strings.Join(strings.Fields(Printable(text)), " ") }

// Count gives "1 host" or "3 hosts".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
