"""Projects, their people and their revisions, and the runs that answer questions about them.

Each action is one keyword-only function that takes an `access.Actor`, checks its permission, runs in a transaction
and writes the audit event. It refuses with an error of `studio.accounts.errors`, or with InputError. `get_*` and
`list_*` look through the project, so an id alone grants nothing; `list_*` gives a queryset to filter and page.

    access       Actor, Action, may                     projects     create, find, rename
    members      roles                                  invitations  and signing up
    tokens       API tokens                             operators    the site's accounts
    revisions    get_revision, design_of                runs         start_run and what follows; see `kinds`
    uploads      files for a run                        audit        events, CSV, verification
    sharing      rule sets, grants and pins             addresses    search across projects
    azure_links  the credential that reads Azure        blobs, parts how a design is stored

Changes, reviews and all that rests on a merge are in `studio.reviews`.
"""
