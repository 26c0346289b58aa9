package suite

// readRust finds the functions that carry #[test], or an attribute like it,
// in any file: Rust keeps most tests beside the code.
func (s *source) readRust() {
	for i := 0; i < len(s.tokens); i++ {
		from, isTest := i, false
		var skips []string
		for ; s.reads(i, "# ["); i = s.after(i + 1) {
			switch {
			case s.reads(i+2, "test ]", "rstest", "test_case") || s.reads(i+3, ": : test"):
				isTest = true
			case s.reads(i+2, "ignore", "should_panic", "cfg", "cfg_attr") && !s.reads(i+2, "cfg ( test )"):
				skips = append(skips, "#["+s.text(i+2)+"]")
			}
		}
		if !isTest {
			continue
		}
		fn := s.find(span{i, i + 6}, "fn")
		if open := s.find(span{i, i + 200}, "{"); fn >= 0 && open >= 0 {
			s.add(Test{Name: s.text(fn + 1), Skips: skips}, span{from, s.after(open)}, fn+1, open+1)
			i = s.after(open) - 1
		}
	}
}
