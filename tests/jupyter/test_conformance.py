"""Jupyter's own test suite for kernels."""

import jupyter_kernel_test


class Conformance(jupyter_kernel_test.KernelTests):
    kernel_name = "sluice"
    language_name = "go"
    file_extension = ".go"

    code_hello_world = 'fmt.Println("hello, world")'
    code_stderr = 'fmt.Fprintln(os.Stderr, "oops")'
    code_generate_error = 'panic("oops")'
    code_clear_output = "display.Clear()"
    code_inspect_sample = "strings.Fields"
    # code_page_something does not apply: the protocol deprecates the pager, and %doc prints.

    completion_samples = [
        {"text": "strings.TrimSp", "matches": {"TrimSpace"}},
        {"text": "env.ReadCS", "matches": {"ReadCSV"}},
    ]
    complete_code_samples = ["1", "x := 2", "func f() {\n}", "%help"]
    incomplete_code_samples = ["func f() {", "s := `open", "env.", "1 +"]
    invalid_code_samples = ["x := )", "func }"]

    code_execute_result = [
        {"code": "6 * 7", "result": "42"},
        {"code": 'len("seven")', "result": "5"},
        {"code": "env.FromElements(1, 2)", "mime": "text/html"},
    ]
    code_display_data = [
        {"code": 'display.HTML("<b>bold</b>")', "mime": "text/html"},
        {"code": 'display.Markdown("**bold**")', "mime": "text/markdown"},
        {"code": 'display.Show(plot.Histogram(env.FromElements(1, 2), "Value"))', "mime": "image/png"},
    ]
    code_history_pattern = "6 ? 7*"
    supported_history_operations = ("tail", "range", "search")  # type: ignore[assignment]


class Welcome(jupyter_kernel_test.IopubWelcomeTests):
    kernel_name = "sluice"
    support_iopub_welcome = True
