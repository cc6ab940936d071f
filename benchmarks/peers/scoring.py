"""The usual baseline: openSMILE's eGeMAPS statistics of a recording, and a support vector machine."""

import opensmile
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def egemaps_svm(clips, labels, path):
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    model = make_pipeline(StandardScaler(), SVC()).fit(smile.process_files(clips), labels)
    return lambda: model.predict(smile.process_file(path))
