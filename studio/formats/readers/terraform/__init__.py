"""Terraform plans and state of the azurerm provider, as ARM resource bodies."""

from studio.formats.readers.terraform.assembly import read_terraform

__all__ = ["read_terraform"]
