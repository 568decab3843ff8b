hpt::configs: [roles/database.toml, roles/app.hcl, roles/web.hcl]

# A release of the app: an archive with one top folder, and bin/migrate in that. To deploy, change both lines.
app::release:
  url: https://releases.example.com/app-1.0.tar.gz
  sha256: "0000000000000000000000000000000000000000000000000000000000000000"

app::features:
  search: true
  page_size: 50

# Each site serves a folder of the app. Delete an entry to take that site down.
web::sites:
  www.example.com:
    folder: public
    max_body_size: 1m

# One certificate for all the sites, followed by its chain. Its key is in web.eyaml.
web::tls_certificate: REPLACE_WITH_PEM
