"""What users type and read: values, progress, tables, pictures and pages."""
