from django.apps import AppConfig


class ProjectsConfig(AppConfig):
    name = "studio.projects"

    def ready(self) -> None:
        from studio.projects import sign_in

        sign_in.audit_sign_ins()
