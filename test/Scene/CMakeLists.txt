phasec_unit_test(SceneTests CameraTest.cpp DatasetTest.cpp ImageTest.cpp LINK PhasecScene)
