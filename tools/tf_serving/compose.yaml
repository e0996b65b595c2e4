# TF Serving for a folder that `mgel-tf export` wrote. It has not been run.
#   EXPORTS=$PWD/served docker compose -f tools/tf_serving/compose.yaml up
services:
  abuse:
    image: tensorflow/serving:2.20.0
    command:
      - --model_config_file=/config/models.config
      - --model_config_file_poll_wait_seconds=30
      - --allow_version_labels_for_unavailable_models  # at the start, no version is loaded yet
      - --enable_batching
      - --batching_parameters_file=/config/batching.config
      - --enable_per_model_batching_parameters
    volumes:
      - ${EXPORTS:?name the folder that mgel-tf export wrote}:/models/abuse:ro
      - .:/config:ro
    ports:  # TF Serving asks for no key, so only this machine may reach it
      - 127.0.0.1:8500:8500  # gRPC
      - 127.0.0.1:8501:8501  # REST
    restart: unless-stopped
