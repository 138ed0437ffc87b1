package cloudrun

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"stackyard/config/typed"
	"stackyard/programs"
	"stackyard/programs/internal/cloud"
)

const gibibyte = 1024 // sizes are in mebibytes

var (
	cpuForm    = regexp.MustCompile(`^(\d{0,6}\.?\d{1,3})\s*(m|v?cpus?|cores?)?$`)
	memoryForm = regexp.MustCompile(`^(\d{0,7}\.?\d{1,3})\s*([mg])i?b?$`)
)

// CPU is a number of processors, typed like "4", "0.5" or "500m".
type CPU string

// Normalize implements programs.Normalizer.
func (CPU) Normalize(text string) (string, error) {
	parts := cpuForm.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return "", fmt.Errorf("%s is not a number of CPUs; write it like 1, 4 or 0.5", typed.Quote(text))
	}
	count, _ := strconv.ParseFloat(parts[1], 64)
	if parts[2] == "m" {
		count = math.Round(count) / 1000
	}
	return strconv.FormatFloat(count, 'f', -1, 64), nil
}

func (c CPU) count() float64 {
	count, _ := strconv.ParseFloat(string(c), 64)
	return count
}

// Memory is a size typed like "512Mi", "16GiB" or "2 GB". Every spelling means the binary unit.
type Memory string

// Normalize implements programs.Normalizer.
func (Memory) Normalize(text string) (string, error) {
	size := Memory(text).mebibytes()
	if size == 0 {
		return "", fmt.Errorf("%s is not an amount of memory; write it with its unit, like 512Mi or 16Gi", typed.Quote(text))
	}
	return string(memoryOf(size)), nil
}

func (m Memory) mebibytes() int {
	parts := memoryForm.FindStringSubmatch(strings.ToLower(string(m)))
	if parts == nil {
		return 0
	}
	size, _ := strconv.ParseFloat(parts[1], 64)
	if parts[2] == "g" {
		size *= gibibyte
	}
	return int(math.Ceil(size))
}

func memoryOf(mebibytes int) Memory {
	if mebibytes%gibibyte == 0 {
		return Memory(strconv.Itoa(mebibytes/gibibyte) + "Gi")
	}
	return Memory(strconv.Itoa(mebibytes) + "Mi")
}

// memoryRange returns the memory that Cloud Run pairs with a CPU count, and whether it offers that count.
func memoryRange(cpu float64) (least, most int, offered bool) {
	switch {
	case cpu >= 0.08 && cpu < 0.5:
		return 128, 512, true
	case cpu >= 0.5 && cpu < 1:
		return 128, gibibyte, true
	case cpu == 1 || cpu == 2:
		return 128, int(cpu) * 4 * gibibyte, true
	case cpu == 4:
		return 2 * gibibyte, 16 * gibibyte, true
	case cpu == 6 || cpu == 8:
		return 4 * gibibyte, int(cpu) * 4 * gibibyte, true
	}
	return 0, 0, false
}

type gpuModel struct {
	cpu    CPU
	memory Memory
	// large marks a model whose machines lie beyond memoryRange.
	large   bool
	regions []cloud.Region
}

var gpuModels = map[string]gpuModel{
	"nvidia-l4": {
		cpu: "4", memory: "16Gi",
		regions: []cloud.Region{"us-central1", "us-east4", "europe-west1", "europe-west4", "asia-southeast1"},
	},
	"nvidia-rtx-pro-6000": {cpu: "20", memory: "80Gi", large: true, regions: []cloud.Region{"us-central1"}},
}

// fitSize fills in whichever of cpu and memory is missing with the least that suits the other and the GPU.
func (c *Container) fitSize(gpu string) {
	model := gpuModels[gpu]
	for _, cpu := range []CPU{"1", "2", "4", "6", "8"} {
		if _, most, _ := memoryRange(cpu.count()); cpu.count() >= model.cpu.count() && (c.Memory.mebibytes() <= most || cpu == "8") {
			cloud.Default(&c.CPU, cpu)
		}
	}
	cloud.Default(&c.CPU, model.cpu)
	least, _, _ := memoryRange(c.CPU.count())
	cloud.Default(&c.Memory, memoryOf(max(512, least, model.memory.mebibytes())))
}

// checkSize applies Cloud Run's table of sizes. `at` is the container's path, ending in a dot unless empty.
func (c *Container) checkSize(report *programs.Report, at, gpu string, fractions bool) {
	if !report.Valid(at + "cpu") {
		return
	}
	cpu, memory, model := c.CPU.count(), c.Memory.mebibytes(), gpuModels[gpu]
	if cpu < model.cpu.count() {
		report.Errorf(at+"cpu", "an %s GPU needs at least %s CPUs; set cpu to %[2]s or more", gpu, model.cpu)
	}
	if memory < model.memory.mebibytes() {
		report.Errorf(at+"memory", "an %s GPU needs at least %s of memory; set memory to %[2]s or more", gpu, model.memory)
	}
	if model.large || !report.Valid(at+"cpu") {
		return
	}
	switch least, most, offered := memoryRange(cpu); {
	case !offered && fractions:
		report.Errorf(at+"cpu", "Cloud Run does not offer %s CPUs; use 1, 2, 4, 6, 8, or a fraction from 0.08", c.CPU)
	case !offered || cpu < 1 && !fractions:
		report.Errorf(at+"cpu", "Cloud Run does not offer %s CPUs here; use 1, 2, 4, 6 or 8", c.CPU)
	case memory < least || memory > most:
		report.Errorf(at+"memory", "with cpu %s, memory must be from %s to %s; change one of them", c.CPU, memoryOf(least), memoryOf(most))
	}
}

func (w *Workload) checkGPURegion(report *programs.Report) {
	if model, ok := gpuModels[w.GPU]; ok && w.Region != "" && !slices.Contains(model.regions, w.Region) {
		report.Warnf("region", "%s is not known to offer %s GPUs; these regions do: %v", w.Region, w.GPU, model.regions)
	}
}
