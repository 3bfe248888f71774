package prose

import "testing"

func TestWording(t *testing.T) {
	const hostile = " a\x1b[2J\tb\r\n\u202eü "
	for _, tc := range [][2]string{
		{List([]int{1, 2, 3, 4, 5, 6, 7}), "1, 2, 3, 4, 5, 6, 7"},
		{Some([]int{1, 2, 3, 4, 5, 6}), "1, 2, 3, 4, 5, 6"},
		{Some([]int{1, 2, 3, 4, 5, 6, 7, 8}), "1, 2, 3, 4, 5, 6 and 2 more"},
		{Printable(hostile), " a [2J b   ü "},
		{Line(hostile), "a [2J b ü"},
	} {
		if tc[0] != tc[1] {
			t.Errorf("got %q, want %q", tc[0], tc[1])
		}
	}
}
