package interp_test

import (
	"testing"

	"github.com/sluice/sluice/interp"
)

const effectsSetting = `
type Node struct {
	N    int
	Kids []*Node
	Tags map[string]int
}
func (n *Node) Bump()          { n.N++ }
func (n *Node) Size() int      { return len(n.Kids) }
func (n *Node) String() string { return fmt.Sprint(n.N) }
func firstKid(n *Node) *Node   { return n.Kids[0] }
func wrap(n *Node) []*Node     { return []*Node{n} }
func into(list *[]*Node, n *Node) { *list = append(*list, n) }
func each(list []*Node, f func(*Node)) { for _, n := range list { f(n) } }

type Memo struct{ text string }
func (m *Memo) String() string { m.text += "."; return m.text }

type Tally struct{}
func (Tally) UnmarshalJSON([]byte) error { count++; return nil }
func (Tally) Read([]byte) (int, error)   { count++; return 0, io.EOF }

func (Tally) Write([]byte) (int, error)  { count++; return 0, nil }
func (Tally) RoundTrip(*http.Request) (*http.Response, error) { count++; return nil, io.EOF }

type Fault struct{ N int }
func (*Fault) Error() string { return "" }

type Ints []int
func (s Ints) Len() int           { return len(s) }
func (s Ints) Less(i, j int) bool { return s[i] < s[j] }
func (s Ints) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }
func (s *Ints) Push(any)          { count++ }
func (s *Ints) Pop() any          { return nil }

func bumpChosen(choose func(**Node)) { var n *Node; choose(&n); n.N++ }

type Row struct {
	Text string
	List []int
}

count := 0
root := &Node{Kids: []*Node{{}}, Tags: map[string]int{}}
byName := map[string]*Node{"a": root}
numbers := []int{2, 1}
bytesOf := []byte("b a")
words := regexp.MustCompile("[a-z]+")
swap := strings.NewReplacer("a", "b")
zone := time.FixedZone("East", 3600)
random := rand.New(rand.NewPCG(1, 2))
var text strings.Builder
var out io.Writer = &text
var sink interface{ WriteString(string) (int, error) } = &text
var bumper interface{ Bump() } = root
var sizer interface{ Size() int } = root
var lock sync.Mutex
var total atomic.Int64
memo := &Memo{}
sorter := sort.Ints
next := func() func() { n := 0; return func() { n++ } }()
pick := func() *Node { return root }
wrapped := fmt.Errorf("%w", &Fault{})
modulus := big.NewInt(7)
site, _ := url.Parse("/a/")
header := []string{"a"}
ranks := Ints{2, 1}
results := make(chan int, 1)
units := make([]uint16, 4)
fault := &Fault{}
boxedMemo := list.New().PushBack(memo)
inLibrary := slog.AnyValue(memo)
reader := strings.NewReader("")
show, push := fmt.Sprint, heap.Push
func newIndex() *struct{ byID map[int]*Node } { return &struct{ byID map[int]*Node }{map[int]*Node{}} }
func reset(index *map[int]*Node) { *index = map[int]*Node{} }
redirect := func() { log.SetOutput(Tally{}) }
`

// TestWritesAreFound also holds the list of library functions that only read.
func TestWritesAreFound(t *testing.T) {
	s := newSession(t, interp.Options{Native: "off"})
	if got := output(t, s, effectsSetting); got != "" {
		t.Fatal(got)
	}
	for want, bodies := range map[string][]string{
		"captured": {
			`count++`, `root.N = 1`, `root.Tags[r.Text]++`, `delete(byName, "a")`, `clear(numbers)`, `copy(numbers, r.List)`,
			`_ = append(numbers[:1], 1)`, `root.Bump()`, `firstKid(root).N++`, `wrap(root)[0].Bump()`, `byName["a"].Kids[0].N++`,
			`var list []*Node; into(&list, root); list[0].N++`, `each(root.Kids, func(n *Node) { n.N++ })`, `each(root.Kids, (*Node).Bump)`,
			`for _, n := range byName { n.N++ }`, `var best *Node; for n := range maps.Values(byName) { best = n }; best.N++`,
			`local := struct{ p *int }{&count}; *local.p = 1`, `var held any = root; held.(*Node).N++`, `defer func() { count++ }()`,
			`sort.Ints(numbers)`, `slices.Sort(numbers)`, `slices.Reverse(numbers)`, `sorter(numbers)`, `bytes.Fields(bytesOf)[0][0] = 'x'`,
			`random.IntN(2)`, `text.WriteString("a")`, `fmt.Fprint(out, 1)`, `out.Write(nil)`, `sink.WriteString("a")`, `bumper.Bump()`,
			`lock.Lock()`, `total.Add(1)`, `_ = fmt.Sprint(memo)`, `next()`, `pick().N++`, `results <- 1`, `words.Longest()`,
			`json.Unmarshal([]byte(r.Text), root)`, `fmt.Sscan(r.Text, &count)`, `strconv.AppendInt(bytesOf[:0], 1, 10)`, `time.Local = zone`,
			`json.Unmarshal([]byte(r.Text), &Tally{})`, `io.ReadAll(Tally{})`, `heap.Push(&Ints{}, 1)`, `sort.Sort(ranks)`, `modulus.Add(modulus, modulus)`,
			`errors.Unwrap(wrapped).(*Fault).N++`, `var f *Fault; errors.As(wrapped, &f); f.N++`, `bumpChosen(func(n **Node) { *n = root })`,
			`utf16.AppendRune(units[:0], 'a')`, `for part := range bytes.SplitSeq(bytesOf, nil) { part[0] = 0 }`,
			`words.ReplaceAllFunc(bytesOf, func(b []byte) []byte { b[0] = 0; return b })`, `words.SubexpNames()[0] = ""`,
			`(&http.Client{Transport: Tally{}}).Get("")`, `(&io.LimitedReader{R: Tally{}, N: 1}).Read(nil)`, `reflect.ValueOf(Tally{}).Method(0).Call(nil)`,
			`_ = fmt.Sprint(boxedMemo.Value)`, `_ = fmt.Sprint(inLibrary)`, `errors.Unwrap(fmt.Errorf("%w", fault)).(*Fault).N++`,
			`http.DefaultClient.Timeout = 1`, `unicode.Scripts["a"] = nil`, `(*Node)(unsafe.Pointer(uintptr(unsafe.Pointer(root)))).N++`,
			`log.Print()`, `slog.Info("")`, `for _, say := range []func(...any){log.Print} { say() }`,
			`_ = show(memo)`, `push(&Ints{}, 1)`, `for _, f := range []func(...any) string{fmt.Sprint} { f(memo) }`,
			`index := newIndex(); index.byID[0] = root; index.byID[0].N++`, `var index map[int]*Node; reset(&index); index[0] = root; index[0].N++`,
			`var index map[int]*Node; json.Unmarshal(bytesOf, &index); index[0] = root; index[0].N++`,
			`(&sync.Pool{New: func() any { return root }}).Get().(*Node).N++`, `regexp.MatchReader("", reader)`, `unicode.Scripts["Han"].LatinOffset = 0`,
			`var n *Node; at := func() **Node { return &n }; for _, get := range []func() **Node{at} { *get() = root }; n.N++`,
		},
		"records": {
			`r.List[0] = 1`, `sort.Ints(r.List)`, `_ = append(r.List, 1)`, `func(list []int) { clear(list) }(r.List)`, `sorter(r.List)`,
		},
		"nothing": {
			`_ = count + root.Tags[r.Text] + byName["a"].Kids[0].N + firstKid(root).Size() + sizer.Size()`,
			`local := *root; local.N++`, `wrap(root)[0] = nil`, `list := slices.Clone(numbers); slices.Sort(list)`,
			`kids := append([]*Node(nil), root.Kids...); sort.Slice(kids, func(i, j int) bool { return kids[i].N < kids[j].N })`,
			`sum := 0; each(root.Kids, func(n *Node) { sum += n.N })`, `sum := 0; for n := range maps.Values(byName) { sum += n.N }`,
			`parts := words.FindAllString(r.Text, -1); parts[0] = swap.Replace(parts[0])`, `_ = slices.Contains(numbers, 1) && bytes.HasPrefix(bytesOf, nil)`,
			`_ = fmt.Sprint(root, numbers, r)`, `var b strings.Builder; fmt.Fprint(&b, numbers)`, `json.Marshal(root)`, `_ = time.Now().In(zone).Hour()`,
			`var n Node; json.Unmarshal(bytesOf, &n); n.Bump()`, `r.Text = ""; r.List = nil`, `_ = rand.IntN(2)`, `_ = sort.SearchInts(numbers, 1)`,
			`n := big.NewInt(9); n.Mod(n, modulus).Add(n, modulus)`, `u, _ := site.Parse(r.Text); u.Fragment = ""`, `_ = text.String()`,
			`h := hmac.New(sha256.New, bytesOf); h.Write([]byte(r.Text)); h.Sum(nil)`, `_ = binary.BigEndian.Uint16(bytesOf)`, `_ = fmt.Sprint(ranks)`,
			`own := bytes.ToUpper(bytesOf); own[0] = 1`, `own := []byte(r.Text); own[0] = 1`, `_ = utf16.Decode(units)`,
			`_ = show(numbers)`, `index := newIndex(); index.byID[0] = &Node{N: root.N}; index.byID[0].N++`,
			`var f *Fault; _ = errors.As(wrapped, &f) && f.N > 0`, `csv.NewWriter(&strings.Builder{}).Write(header)`, `own := slices.Clone(ranks); sort.Sort(own)`,
		},
	} {
		for _, body := range bodies {
			if got := output(t, s, "f := func(r Row) {\n"+body+"\n}"); got != "" {
				t.Fatal(got)
			}
			if got := interp.WritesOf(t, s, "f"); got != want {
				t.Errorf("%s\nwrites %s, want %s", body, got, want)
			}
		}
	}
}

func TestWritesOfIterators(t *testing.T) {
	s := newSession(t, interp.Options{Native: "off"})
	if got := output(t, s, `n := 0; reads := slices.Values([]int{1}); counts := func(yield func(int) bool) { n++; yield(n) }`); got != "" {
		t.Fatal(got)
	}
	for name, want := range map[string]string{"reads": "nothing", "counts": "captured"} {
		if got := interp.WritesOf(t, s, name); got != want {
			t.Errorf("%s writes %s, want %s", name, got, want)
		}
	}
}
