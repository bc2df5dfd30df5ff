"""The default search: responses -> seeds -> growth -> polish -> evidence -> listing."""
