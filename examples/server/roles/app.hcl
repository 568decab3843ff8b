locals {
  release = hiera("app::release")
}

# The app belongs to root, so nginx can read it and not change it.
resource "archive" "app" {
  src    = local.release.url
  sha256 = local.release.sha256
  dest   = "/srv/app"
  strip  = 1
}

# The app may keep settings of its own in these two files. Only the keys below are ours.
resource "file" "app-config" {
  dest  = "/etc/app/app.ini"
  perms = 640
  group = "www-data"
}

resource "setting" "database" {
  for_each = { host = "localhost", name = postgresql_database.app.name, user = postgresql_role.app.name }
  dest     = file.app-config.dest
  section  = "database"
  key      = each.key
  value    = each.value
}

resource "setting" "password" {
  dest    = file.app-config.dest
  section = "database"
  key     = "password"
  value   = host_secret("app database")
}

resource "setting" "feature" {
  for_each = hiera("app::features")
  dest     = "/etc/app/features.json"
  key      = "features.${each.key}"
  value    = each.value
  create   = true
  prune    = true
}

# A command runs once for each definition, and the release is part of this one's.
resource "exec" "migrate" {
  cmd  = "${archive.app.dest}/bin/migrate ${file.app-config.dest}"
  user = "www-data"
  env  = { RELEASE = local.release.sha256 }
}
