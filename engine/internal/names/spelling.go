package names

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A spelling is a name taken apart into words, and the gaps around them.
// A place is an offset in letters.
type spelling struct {
	letters string // the letters and digits, in lower case
	breaks  []int  // the places where one word ends and another begins
	numbers string // the places of the gaps between digits, as in "1.5"
	signs   string // what the gaps hold besides separators, each with its place
	vital   bool   // whether a sign changes what the words mean, as "%" does, and "$" does not
	marked  bool   // whether such a sign is more than a hyphen or point that joins two parts, as in "covid-19"
}

func spell(name string) spelling {
	var s spelling
	var letters, gap []rune
	var before rune // the last letter or digit
	for _, r := range withoutBrackets(norm.NFC.String(name)) {
		switch {
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector): // invisible, as a byte order mark is
		case !isWordRune(r):
			gap = append(gap, r)
		default:
			if unicode.IsLetter(before) && unicode.IsLetter(r) && (len(gap) > 0 || unicode.IsLower(before) && unicode.IsUpper(r)) {
				s.breaks = append(s.breaks, len(letters))
			}
			s.addGap(len(letters), before, string(gap), r)
			letters = append(letters, lower(r))
			before, gap = r, gap[:0]
		}
	}
	s.addGap(len(letters), before, string(gap), 0)
	s.letters = string(letters)
	if s.letters == "" {
		s.signs, s.vital, s.marked = name, true, true
	}
	return s
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

// lower goes through upper case so that a letter with two small forms, as σ and ς, has one.
func lower(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// withoutBrackets turns brackets into spaces, unless they say something by not being paired, as in "[0, 5)".
func withoutBrackets(name string) string {
	for _, pair := range [][2]string{{"(", ")"}, {"[", "]"}, {"（", "）"}} {
		if strings.Count(name, pair[0]) == strings.Count(name, pair[1]) {
			name = strings.ReplaceAll(strings.ReplaceAll(name, pair[0], " "), pair[1], " ")
		}
	}
	return name
}

// addGap notes what stands between two letters or digits. At an end of the name, that neighbour is 0.
func (s *spelling) addGap(place int, before rune, gap string, after rune) {
	if gap == "" {
		return
	}
	inner := before != 0 && after != 0
	sign := strings.Join(strings.Fields(gap), "")
	if inner {
		sign = strings.ReplaceAll(sign, "_", "")
	}
	vital := false
	switch {
	case unicode.IsDigit(before) && unicode.IsDigit(after):
		s.numbers += strconv.Itoa(place) + " "
		vital = strings.ContainsFunc(sign, isVital)
	case unicode.IsDigit(after) && strings.HasSuffix(gap, "."):
		vital = true
	case inner && unicode.IsLetter(after) && slices.Contains([]string{"-", "–", "'", "’"}, gap):
		return // as in "user-id" and "driver's"
	case inner && (gap == " - " || gap == " – "): // sets parts of a title apart, and is no minus
	default:
		sign = strings.Trim(sign, ".,:")
		vital = strings.ContainsFunc(sign, isVital)
	}
	if sign != "" {
		s.signs += strconv.Itoa(place) + sign + " "
		joins := inner && slices.Contains([]string{"-", "–", "."}, gap)
		s.vital, s.marked = s.vital || vital, s.marked || vital && !joins
	}
}

func isVital(r rune) bool {
	return unicode.In(r, unicode.Sm, unicode.Pd) || strings.ContainsRune("%％‰‱'′", r)
}

// sameWords allows one name to run words together, but not to divide them elsewhere: "users_id" is not "user_sid".
func (s spelling) sameWords(other spelling) bool {
	return s.letters == other.letters && s.numbers == other.numbers &&
		(subset(s.breaks, other.breaks) || subset(other.breaks, s.breaks))
}

func subset(some, all []int) bool {
	return !slices.ContainsFunc(some, func(place int) bool { return !slices.Contains(all, place) })
}

func (s spelling) same(other spelling) bool { return s.sameWords(other) && s.signs == other.signs }

func (s spelling) finds(column spelling) bool { return s.fieldFinds(column) && !column.vital }

// fieldFinds lets no single letter leave out signs, since there they are the name: "A+", "C#".
func (s spelling) fieldFinds(column spelling) bool {
	return s.sameWords(column) && s.signs == "" && len(s.letters) > 1 && !column.marked
}
