package importer

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/drover-queue/drover/internal/kube/manifest"
)

var sidekiqKeys = []string{"queues", "concurrency", "timeout", "verbose", "max_retries", "capsules", "scheduler", "schedule"}

// isSidekiqConfig looks at the top of a file, and in its sections for environments.
func isSidekiqConfig(root *node) bool {
	hasSetting := func(e entry) bool { return slices.Contains(sidekiqKeys, e.key) && !isScheduleEntry(e.value) }
	return slices.ContainsFunc(root.entries(), func(e entry) bool {
		return hasSetting(e) || !isScheduleEntry(e.value) && slices.ContainsFunc(e.value.entries(), hasSetting)
	})
}

// scheduleIn returns sidekiq-scheduler's part of some settings, from where any of its versions has it.
func scheduleIn(config *node) *node {
	if schedule := cmp.Or(config.get("scheduler").get("schedule"), config.get("schedule")); !isScheduleEntry(schedule) {
		return schedule
	}
	return nil
}

// sidekiqConfig returns the settings that the worker reads from its sidekiq.yml, or nil.
func (w *worker) sidekiqConfig(options sidekiqOptions) (*node, error) {
	wanted := path.Clean(cmp.Or(options.configFile, "config/sidekiq.yml"))
	file, found := w.mountedFile(wanted)
	if !found {
		file, found = w.namedConfig(wanted)
	}
	if !found {
		if options.configFile != "" || len(options.lists) == 0 || options.concurrency == "" {
			w.note("%s is not among the files. If the app has it, add it and import again: the Queue's lists and concurrency outrank those in it.", wanted)
		}
		return nil, nil
	}
	w.usedConfigs[file.Name] = true
	root, err := parseAppFile(file, w)
	if err != nil {
		return nil, err
	}
	hasSections := slices.ContainsFunc(root.entries(), func(e entry) bool {
		return !slices.Contains(sidekiqKeys, e.key) && isSidekiqConfig(e.value)
	})
	if hasSections {
		root = root.overriddenBy(root.get(w.environmentName()))
	}
	return root, nil
}

// namedConfig returns the file on the command line that is most like the wanted path.
func (w *worker) namedConfig(wanted string) (manifest.File, bool) {
	var alike []manifest.File
	for _, suffix := range []string{wanted, path.Base(wanted)} {
		for _, file := range w.configs {
			name := "/" + strings.TrimSuffix(filepath.ToSlash(file.Name), ".erb")
			if strings.HasSuffix(name, path.Join("/", strings.TrimSuffix(suffix, ".erb"))) {
				alike = append(alike, file)
			}
		}
		if len(alike) > 1 {
			w.note("Several files could be its %s, and %s is taken. Import one app at a time.", wanted, alike[0].Name)
		}
		if len(alike) > 0 {
			return alike[0], true
		}
	}
	if len(w.configs) == 1 && (w.workerCount == 1 || !strings.HasPrefix(filepath.Base(w.configs[0].Name), "sidekiq")) {
		w.note("%s is taken to be its %s. If it is not, leave it out and import again.", w.configs[0].Name, wanted)
		return w.configs[0], true
	}
	return manifest.File{}, false
}

// mountedFile returns the key of a ConfigMap that the container sees at a path.
func (w *worker) mountedFile(wanted string) (manifest.File, bool) {
	if !path.IsAbs(wanted) && w.container.WorkingDir != "" {
		wanted = path.Join(w.container.WorkingDir, wanted)
	}
	for _, mount := range w.container.VolumeMounts {
		for inVolume, file := range w.filesOfVolume(mount.Name) {
			rest, isMounted := strings.CutPrefix(inVolume, mount.SubPath)
			seen := path.Join(mount.MountPath, rest)
			// Only the image knows its working directory.
			if isMounted && (seen == wanted || !path.IsAbs(wanted) && strings.HasSuffix(seen, "/"+wanted)) {
				return file, true
			}
		}
	}
	return manifest.File{}, false
}

// filesOfVolume returns what ConfigMaps put in a volume, by path.
func (w *worker) filesOfVolume(name string) map[string]manifest.File {
	files := map[string]manifest.File{}
	add := func(configMap string, items []corev1.KeyToPath) {
		o, found := w.find("ConfigMap", w.namespace, configMap)
		if !found {
			return
		}
		for _, item := range items {
			files[item.Path] = o.file(item.Key)
		}
		if len(items) == 0 {
			for key := range o.data() {
				files[key] = o.file(key)
			}
		}
	}
	for _, volume := range w.deployment.Spec.Template.Spec.Volumes {
		switch {
		case volume.Name != name:
		case volume.ConfigMap != nil:
			add(volume.ConfigMap.Name, volume.ConfigMap.Items)
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				if source.ConfigMap != nil {
					add(source.ConfigMap.Name, source.ConfigMap.Items)
				}
			}
		}
	}
	return files
}

func (in *input) noteUnusedConfigs() {
	for _, file := range in.configs {
		if !in.usedConfigs[file.Name] {
			in.notes.add(file.Name, "It is left out, as no Deployment reads a file of that name, or a ConfigMap takes its place. To use it, name it as the option -C does.")
		}
	}
}
