"""From a config and what earlier runs reported, to what each step is sent. Nothing here touches a host or Pulumi."""
