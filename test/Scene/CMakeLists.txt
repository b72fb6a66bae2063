phasec_unit_test(SceneTests CameraTest.cpp CaptureTest.cpp DatasetTest.cpp GeometryFilesTest.cpp ImageTest.cpp
                 LINK PhasecScene)
