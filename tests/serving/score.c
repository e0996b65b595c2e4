// Scores one text through TensorFlow's C API, with no Python in the process.
// usage: score BUNDLE INPUT_OP OUTPUT_OP OUTPUT_INDEX TEXT [OP_LIBRARY ...]
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

static void check(TF_Status *status) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(status));
  exit(1);
}

int main(int count, char **words) {
  TF_Status *status = TF_NewStatus();
  for (int word = 6; word < count; word++) {
    TF_LoadLibrary(words[word], status);
    check(status);
  }
  TF_Graph *graph = TF_NewGraph();
  const char *tag = "serve";
  TF_Session *session = TF_LoadSessionFromSavedModel(
      TF_NewSessionOptions(), NULL, words[1], &tag, 1, graph, NULL, status);
  check(status);

  int64_t rows = 1;
  TF_Tensor *text = TF_AllocateTensor(TF_STRING, &rows, 1, sizeof(TF_TString)), *scores;
  TF_StringInit(TF_TensorData(text));
  TF_StringCopy(TF_TensorData(text), words[5], strlen(words[5]));
  TF_Output input = {TF_GraphOperationByName(graph, words[2]), 0};
  TF_Output output = {TF_GraphOperationByName(graph, words[3]), atoi(words[4])};
  TF_SessionRun(session, NULL, &input, &text, 1, &output, &scores, 1, NULL, 0, NULL, status);
  check(status);
  for (int label = 0; label < TF_TensorElementCount(scores); label++)
    printf("%.8f\n", ((float *)TF_TensorData(scores))[label]);
  return 0;
}
