package parent

import "golang.org/x/sys/windows"

// probe returns a function that reports whether the process has ended. On
// Windows, Jupyter passes an inherited handle in place of the process id.
func probe(handle int) (ended func() bool) {
	return func() bool {
		event, err := windows.WaitForSingleObject(windows.Handle(handle), 0)
		return err == nil && event == windows.WAIT_OBJECT_0
	}
}
