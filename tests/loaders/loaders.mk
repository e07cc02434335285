.PHONY: test-loaders

# ONLY=word runs the tests whose names hold that word.
test-loaders: python
	@fs/package/packages.sh build
	@$(MAKE) -s $(JOBS) $(PROGRAM) $(TEST_TOOLS)
	@$(TEST_ENV) HF_HOME=$(abspath $(BUILD)/hf-home) PYTHONDONTWRITEBYTECODE=1 \
	    $(PYENV)/bin/python -m pytest -q -rs -p no:cacheprovider tests/loaders $(if $(ONLY),-k $(ONLY))
