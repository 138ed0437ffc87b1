// Command stackyard is the service and its client, with the built-in catalog.
package main

import (
	"stackyard/cmd"
	"stackyard/programs/catalog"
)

func main() { cmd.Main(catalog.All()...) }
