"""Fills a folder with packages for pip, npm and gem, laid out so that a plain web server is their registry."""
import hashlib, io, json, pathlib, subprocess, sys, tarfile, zipfile

root = pathlib.Path(sys.argv[1])
names, versions = ["greeter", "added", "retired"], ["1.0.0", "2.0.0"]
for name in names:
    (root / "pip" / name).mkdir(parents=True)
    (root / "npm").mkdir(exist_ok=True)
    releases = {}
    for version in versions:
        with zipfile.ZipFile(root / "pip" / name / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            info = f"{name}-{version}.dist-info"
            files = {
                f"{name}.py": f"print('{version}')\n",
                f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: more\nRequires-Dist: added; extra == 'more'\n",
                f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            }
            files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
            for path, text in files.items():
                wheel.writestr(path, text)

        manifest = {"name": name, "version": version, "bin": {f"{name}-js": "index.js"}}
        tarball = root / "npm" / f"{name}-{version}.tgz"
        with tarfile.open(tarball, "w:gz") as archive:
            for path, text in {"package.json": json.dumps(manifest), "index.js": f"#!/usr/bin/env node\nconsole.log('{version}')\n"}.items():
                entry = tarfile.TarInfo("package/" + path)
                entry.size, entry.mode = len(text), 0o755
                archive.addfile(entry, io.BytesIO(text.encode()))
        dist = {"tarball": f"http://127.0.0.1:8701/npm/{tarball.name}", "shasum": hashlib.sha1(tarball.read_bytes()).hexdigest()}
        releases[version] = {**manifest, "dist": dist}
    (root / "npm" / name).write_text(json.dumps({"name": name, "dist-tags": {"latest": versions[-1]}, "versions": releases}))

(root / "gem/gems").mkdir(parents=True)
(root / "gem/bin").mkdir()
subprocess.run(["ruby", "-rrubygems/package", "-rrubygems/indexer", "-e", f"""
{names}.product({versions}) do |name, version|
  File.write("bin/#{{name}}-rb", "puts '#{{version}}'")
  spec = Gem::Specification.new(name, version) {{ |s| s.summary, s.authors, s.executables = name, ["test"], ["#{{name}}-rb"] }}
  Gem::Package.build(spec, true, false, "gems/#{{name}}-#{{version}}.gem")
end
Gem::Indexer.new(".").generate_index
"""], cwd=root / "gem", check=True)
